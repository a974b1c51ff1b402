version: "2"

run:
  build-tags: [integration, soak, flink]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: github.com/redpanda-data/connect
              desc: it is not open source
        below-the-engine:
          files: ["**/codec/**", "**/internal/hbase/**", "**/internal/kerberos/**", "**/internal/sitexml/**"]
          deny:
            - pkg: github.com/redpanda-data/benthos
              desc: the codec and the wire client know nothing of Benthos
        codec:
          files: ["**/codec/**"]
          deny:
            - pkg: github.com/connect/connect/internal/hbase
              desc: the codec knows nothing of the client
            - pkg: github.com/tsuna/gohbase
              desc: the codec knows nothing of the client
        brokers:
          files: ["!$test", "!**/plugins/kafka/**", "!**/kafkasasl/**", "!**/plugins/nats/**", "!**/tests/**", "!**/bench/**"]
          deny:
            - pkg: github.com/connect/connect/internal/kerberos/kafkasasl
              desc: Kafka code stays in plugins/kafka, so that plugins/hbase links none
            - pkg: github.com/twmb/franz-go
              desc: Kafka code stays in plugins/kafka, so that plugins/hbase links none
            - pkg: github.com/nats-io
              desc: NATS code stays in plugins/nats, so that plugins/hbase links none
        bundles:
          files: ["!$test", "!**/main.go", "!**/cli/**", "!**/tests/**"]
          deny:
            - pkg: github.com/connect/connect/plugins
              desc: only a build imports a bundle
        below-the-components:
          files: ["**/codec/**", "**/config/**", "**/resources/**", "**/internal/hbase/**", "**/internal/schema/**",
                  "**/internal/delivery/**", "**/internal/change/**", "**/internal/totals/**", "**/internal/fields/**",
                  "**/internal/plan/**", "**/internal/memory/**", "!$test"]
          deny:
            - pkg: github.com/connect/connect/hbase_
              desc: components import these packages, never the reverse
            - pkg: github.com/connect/connect/changelog
              desc: components import these packages, never the reverse
        without-hbase:
          files: ["**/plugins/kafka/**", "**/plugins/nats/**", "**/plugins/file/**", "**/internal/delivery/**",
                  "**/internal/plan/**", "**/internal/fields/**", "!$test"]
          deny:
            - pkg: github.com/connect/connect/internal/hbase
              desc: a build with only Kafka, NATS or files links no HBase
            - pkg: github.com/connect/connect/config
              desc: a build with only Kafka, NATS or files links no HBase
        product:
          files: ["!$test", "!**/tests/**", "!**/bench/**"]
          deny:
            - pkg: github.com/tsuna/gohbase$
              desc: gohbase's client is a peer for tests and benchmarks; the product uses only its pb and filter
            - pkg: github.com/tsuna/gohbase/hrpc
              desc: gohbase's client is a peer for tests and benchmarks; the product uses only its pb and filter
            - pkg: github.com/tsuna/gohbase/region
              desc: gohbase's client is a peer for tests and benchmarks; the product uses only its pb and filter
            - pkg: github.com/connect/connect/tests
              desc: the product does not depend on its tests
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
