version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # Imports point down: cmd, ticker, shard, coordinator.
    depguard:
      rules:
        coordinator:
          files: ["**/coordinator/**"]
          deny:
            - { pkg: github.com/ticklane/ticklane/shard, desc: coordinator knows nothing of streams }
            - { pkg: github.com/ticklane/ticklane/ticker, desc: coordinator knows nothing of markets }
        shard:
          files: ["**/shard/**"]
          deny:
            - { pkg: github.com/ticklane/ticklane/ticker, desc: shard knows nothing of markets }
        ticker:
          files: ["**/ticker/**", "!$test"]
          deny:
            - { pkg: github.com/ticklane/ticklane/coordinator, desc: ticker knows nothing of leases }
            - { pkg: github.com/redis/go-redis, desc: ticker knows nothing of Redis commands }
        binary:
          files: ["!$test", "!**/integration/localredis/redistest/**"]
          deny:
            - { pkg: github.com/testcontainers, desc: testcontainers stays out of the binary }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
