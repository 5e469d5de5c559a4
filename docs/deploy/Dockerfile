# From the repository's root: docker build -f docs/deploy/Dockerfile -t ticklane .
# Not run: the project's machine has no Docker engine.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /ticklane ./cmd/ticklane

# The binary has its own time zones, and needs only certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /ticklane /ticklane
USER 65532:65532
ENTRYPOINT ["/ticklane"]
