- id: vpq-lint
  name: vpq lint
  description: Check the order files, patches and headers of a series, with no network.
  entry: vpq lint
  language: python
  pass_filenames: false
  always_run: true

- id: vpq-matrix
  name: vpq matrix
  description: Check that the series fits the releases named in args.
  entry: vpq matrix --check
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
