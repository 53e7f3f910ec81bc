version: "2"

run:
  build-tags: [lab]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    depguard:
      # Each top-level folder imports only those below it, and only cmd imports report. Tests may import any.
      rules:
        report:
          files: ["${base-path}/report/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
        investigate:
          files: ["${base-path}/investigate/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
        fleet:
          files: ["${base-path}/fleet/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
        run:
          files: ["${base-path}/run/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
            - pkg: wireproof/fleet
        sender:
          files: ["${base-path}/sender/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
            - pkg: wireproof/fleet
            - pkg: wireproof/run
            - pkg: wireproof/receiver
        receiver:
          files: ["${base-path}/receiver/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
            - pkg: wireproof/fleet
            - pkg: wireproof/run
            - pkg: wireproof/sender
        mirror:
          files: ["${base-path}/mirror/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
            - pkg: wireproof/fleet
            - pkg: wireproof/run
            - pkg: wireproof/sender
            - pkg: wireproof/receiver
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: wireproof/cmd
            - pkg: wireproof/report
            - pkg: wireproof/investigate
            - pkg: wireproof/fleet
            - pkg: wireproof/run
            - pkg: wireproof/sender
            - pkg: wireproof/receiver
            - pkg: wireproof/mirror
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
