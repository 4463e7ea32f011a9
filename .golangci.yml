version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    errcheck:
      # These return the error that they have already recorded, so that a fix can be added.
      exclude-functions:
        - (*gdrstack/pipeline/internal/base/diag.List).Add
        - (*gdrstack/pipeline/internal/base/diag.Error).WithFix
        - (*gdrstack/pipeline/internal/base/diag.Error).Suggest
        - (*gdrstack/pipeline/internal/base/diag.Error).SuggestAmong
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
