# From the repository's root: docker build -f docs/deploy/Dockerfile -t ticklane .
# Not run: the project's machine has no Docker engine.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/ticklane ./cmd/ticklane && mkdir -m 1777 /image/tmp

# The binary has its own time zones. It needs certificates, and /tmp for the ticks of a large file.
# For ticklane run, copy the binary into the image of your handler instead.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/ticklane"]
