# Members that KEDA scales by their lag. Set the image and the address of Prometheus, and first create the secret:
#   kubectl create secret generic ticklane --from-literal=TICKLANE_REDIS=redis://ticklane@redis:6379 \
#     --from-literal=TICKLANE_REDIS_PASSWORD=... --from-literal=TICKLANE_READ_TOKEN=...
# The page needs that token. For an app's users add TICKLANE_TOKEN_SECRET, and for other groups and states give serve --all-groups.
# For ticklane upgrade, stop the members with the ScaledObject's annotation autoscaling.keda.sh/paused-replicas: "0", and serve too.
# Not run: the project's machine has no cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ticklane-evaluate
spec:
  selector:
    matchLabels: { app: ticklane-evaluate }
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: ticklane-evaluate }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      terminationGracePeriodSeconds: 15 # above --grace
      containers:
        - name: evaluate
          image: ticklane
          args: [evaluate, "--http=:9090", --log-format=json]
          envFrom: [{ secretRef: { name: ticklane } }]
          env:
            - { name: TICKLANE_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          ports: [{ name: http, containerPort: 9090 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 3 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 3, periodSeconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false }
          volumeMounts: [{ name: scratch, mountPath: /tmp }]
      # replay, verify and candles import keep a large file's ticks there, at up to 60 bytes each.
      # They have it under kubectl exec, and a Job of theirs needs the same volume.
      volumes: [{ name: scratch, emptyDir: {} }]
      enableServiceLinks: false # their variables would start with TICKLANE_ too
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ticklane-serve
spec:
  selector:
    matchLabels: { app: ticklane-serve }
  template:
    metadata:
      labels: { app: ticklane-serve }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8080" }
    spec:
      containers:
        - name: serve
          image: ticklane
          args: [serve, "--http=:8080", --log-format=json]
          envFrom: [{ secretRef: { name: ticklane } }]
          ports: [{ name: http, containerPort: 8080 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 3 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 3, periodSeconds: 5 }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext: { runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false }
      enableServiceLinks: false
---
apiVersion: v1
kind: Service
metadata:
  name: ticklane-serve
spec:
  selector: { app: ticklane-serve }
  ports: [{ port: 8080, targetPort: http }]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ticklane-evaluate
spec:
  scaleTargetRef: { name: ticklane-evaluate }
  minReplicaCount: 2
  maxReplicaCount: 16 # the number of shards: further members would own none
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090 # yours, which scrapes the pods above
        # A paused group counts as having no lag, since more members would not lessen it.
        query: max(ticklane_lag_records{topic="market-updates",group="evaluators"} * (1 - ticklane_paused))
        threshold: "50000" # records of lag for each member
        ignoreNullValues: "false" # without a figure, keep the present number of members
