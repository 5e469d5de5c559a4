# A simulated market, three members, and the page at http://localhost:8080/#token=demo :
#   docker compose -f docs/deploy/compose.yaml up --build
# Not run: the project's machine has no Docker engine.
name: ticklane

x-ticklane: &ticklane
  build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
  environment: { TICKLANE_REDIS: "redis://redis:6379" }
  depends_on: { redis: { condition: service_healthy } }
  restart: unless-stopped
  stop_grace_period: 15s # above --grace

services:
  redis:
    image: redis:7
    command: redis-server --appendonly yes --maxmemory 2gb --maxmemory-policy noeviction
    volumes: [data:/data]
    healthcheck: { test: redis-cli ping | grep PONG, interval: 2s }
  evaluate:
    <<: *ticklane
    command: evaluate --http :9090
    deploy: { replicas: 3 }
  generate:
    <<: *ticklane
    command: generate --rate 5000
  serve: # in a container it listens beyond loopback, so the page needs a token
    <<: *ticklane
    command: serve --http :8080 --all-groups --read-token ${TICKLANE_READ_TOKEN:-demo}
    ports: ["127.0.0.1:8080:8080"]

volumes:
  data:
