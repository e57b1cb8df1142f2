version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    depguard:
      # A package imports only lower layers. Each layer's rule bars the whole
      # module, then allows the layers below. A package in no layer can be
      # imported by none, so a new one must be added here. Tests are exempt.
      rules:
        layer-0:
          list-mode: lax
          files:
            - "**/histogram/*.go"
            - "**/scenarios/*.go"
            - "**/internal/units/*.go"
            - "**/internal/suggest/*.go"
            - "**/internal/queue/*.go"
            - "**/internal/http1/*.go"
            - "**/internal/accesslog/*.go"
            - "**/internal/listen/*.go"
            - "**/internal/memory/*.go"
            - "**/internal/keyfile/*.go"
            - "!$test"
          allow: # these two import nothing, and stand below all
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
          deny: &module
            - pkg: github.com/stampede/stampede
              desc: a package imports only lower layers
        layer-1:
          list-mode: lax
          files:
            - "**/traffic/*.go"
            - "**/probe/*.go"
            - "**/internal/strategy/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/internal/keyfile$
          deny: *module
        layer-2:
          list-mode: lax
          files:
            - "**/scenario/*.go"
            - "**/internal/storage/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/traffic$
            - github.com/stampede/stampede/probe$
            - github.com/stampede/stampede/internal/strategy$
            - github.com/stampede/stampede/internal/keyfile$
          deny: *module
        layer-3:
          list-mode: lax
          files:
            - "**/internal/stack/*.go"
            - "**/internal/result/*.go"
            - "**/internal/store/*.go"
            - "**/internal/starter/*.go"
            - "**/internal/inspect/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/traffic$
            - github.com/stampede/stampede/probe$
            - github.com/stampede/stampede/internal/strategy$
            - github.com/stampede/stampede/scenario$
            - github.com/stampede/stampede/internal/keyfile$
            - github.com/stampede/stampede/internal/storage$
          deny: *module
        layer-4:
          list-mode: lax
          files:
            - "**/internal/sim/*.go"
            - "**/internal/live/*.go"
            - "**/internal/httpload/*.go"
            - "**/internal/sensor/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/traffic$
            - github.com/stampede/stampede/probe$
            - github.com/stampede/stampede/internal/strategy$
            - github.com/stampede/stampede/scenario$
            - github.com/stampede/stampede/internal/stack$
            - github.com/stampede/stampede/internal/result$
            - github.com/stampede/stampede/internal/keyfile$
            - github.com/stampede/stampede/internal/storage$
            - github.com/stampede/stampede/internal/store$
            - github.com/stampede/stampede/internal/starter$
            - github.com/stampede/stampede/internal/inspect$
          deny: *module
        layer-5:
          list-mode: lax
          files:
            - "**/internal/run/*.go"
            - "**/internal/report/*.go"
            - "**/internal/kube/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/traffic$
            - github.com/stampede/stampede/probe$
            - github.com/stampede/stampede/internal/strategy$
            - github.com/stampede/stampede/scenario$
            - github.com/stampede/stampede/internal/stack$
            - github.com/stampede/stampede/internal/result$
            - github.com/stampede/stampede/internal/sim$
            - github.com/stampede/stampede/internal/live$
            - github.com/stampede/stampede/internal/httpload$
            - github.com/stampede/stampede/internal/sensor$
            - github.com/stampede/stampede/internal/keyfile$
            - github.com/stampede/stampede/internal/storage$
            - github.com/stampede/stampede/internal/store$
            - github.com/stampede/stampede/internal/starter$
            - github.com/stampede/stampede/internal/inspect$
          deny: *module
        layer-6:
          list-mode: lax
          files:
            - "**/internal/cli/*.go"
            - "**/probe/probetest/*.go"
            - "!$test"
          allow:
            - github.com/stampede/stampede/histogram$
            - github.com/stampede/stampede/scenarios$
            - github.com/stampede/stampede/internal/units$
            - github.com/stampede/stampede/internal/suggest$
            - github.com/stampede/stampede/internal/queue$
            - github.com/stampede/stampede/internal/http1$
            - github.com/stampede/stampede/internal/accesslog$
            - github.com/stampede/stampede/internal/listen$
            - github.com/stampede/stampede/internal/memory$
            - github.com/stampede/stampede/traffic$
            - github.com/stampede/stampede/probe$
            - github.com/stampede/stampede/internal/strategy$
            - github.com/stampede/stampede/scenario$
            - github.com/stampede/stampede/internal/stack$
            - github.com/stampede/stampede/internal/result$
            - github.com/stampede/stampede/internal/sim$
            - github.com/stampede/stampede/internal/live$
            - github.com/stampede/stampede/internal/httpload$
            - github.com/stampede/stampede/internal/sensor$
            - github.com/stampede/stampede/internal/run$
            - github.com/stampede/stampede/internal/report$
            - github.com/stampede/stampede/internal/kube$
            - github.com/stampede/stampede/internal/keyfile$
            - github.com/stampede/stampede/internal/storage$
            - github.com/stampede/stampede/internal/store$
            - github.com/stampede/stampede/internal/starter$
            - github.com/stampede/stampede/internal/inspect$
          deny: *module
        flags-and-progress:
          list-mode: lax
          files:
            - $all
            - "!**/internal/cli/*.go"
            - "!**/internal/starter/*.go" # it reads curl's flags, not ours
            - "!$test"
          deny:
            - pkg: github.com/spf13/pflag
              desc: only internal/cli reads flags
            - pkg: github.com/vbauerster/mpb
              desc: only internal/cli draws progress
        test-support:
          list-mode: lax
          files:
            - $all
            - "!$test"
          deny:
            - pkg: github.com/stampede/stampede/internal/testserver
              desc: it is for tests only

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
