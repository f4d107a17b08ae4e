version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      locale: ""
run:
  allow-parallel-runners: true
formatters:
  enable: [gofmt]
