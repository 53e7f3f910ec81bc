version: "2"

run:
  build-tags: [lab]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Renderers write to a writer whose owner watches for errors.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 25
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [wireproof]
