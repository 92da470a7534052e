version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - misspell
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        consensus:
          files: ["$all", "!${base-path}/raft/**"]
          deny:
            - pkg: github.com/hashicorp/raft
              desc: only raft/ knows the Raft library
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          list-mode: lax
          allow: [quolist/node/fault]
          deny:
            - { pkg: os, desc: the engine does no I/O }
            - { pkg: net, desc: the engine does no I/O }
            - { pkg: syscall, desc: the engine does no I/O }
            - { pkg: crypto/rand, desc: the engine's randomness comes from the log }
            - { pkg: quolist/raft, desc: the engine does not know of Raft }
            - { pkg: quolist/router, desc: the engine does not know of connections }
            - { pkg: quolist/node, desc: the engine does not know of nodes }
        raft:
          files: ["${base-path}/raft/**"]
          list-mode: lax
          allow: [quolist/node/fault]
          deny:
            - { pkg: quolist/engine, desc: raft/ does not know of lists or RESP }
            - { pkg: quolist/router, desc: raft/ does not know of clients }
            - { pkg: quolist/node, desc: node/ builds on raft/ }
        router:
          files: ["${base-path}/router/**", "!$test"]
          list-mode: lax
          allow:
            - quolist/engine/bulk
            - quolist/engine/command
            - quolist/engine/resp
            - quolist/engine/slot
            - quolist/engine/span
            - quolist/engine/wire
            - quolist/raft/link
            - quolist/raft/wakeup
            - quolist/node/cluster
            - quolist/node/fault
          deny:
            - { pkg: quolist/engine, desc: "a router holds no data, so it imports only leaf packages" }
            - { pkg: quolist/raft, desc: "a router holds no data, so it imports only leaf packages" }
            - { pkg: quolist/node, desc: "a router holds no data, so it imports only leaf packages" }
        product:
          files: ["${base-path}/cmd/**", "${base-path}/engine/**", "${base-path}/node/**", "${base-path}/raft/**", "${base-path}/router/**", "!$test"]
          deny:
            - { pkg: quolist/test, desc: test code is not shipped }

    errcheck:
      exclude-functions:
        - (*text/tabwriter.Writer).Flush

    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the engine's time comes from the log

    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path-except: ^engine/ }
      - { linters: [forbidigo], path: _test\.go$ }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [quolist]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
