version: 2
build:
  os: ubuntu-24.04
  tools:
    python: "3.14"
  jobs:
    post_create_environment:
      # The default build of torch brings gigabytes of CUDA libraries.
      - python -m pip install torch --index-url https://download.pytorch.org/whl/cpu
python:
  install:
    - method: pip
      path: .
      extra_requirements: [docs]
sphinx:
  configuration: docs/conf.py
  fail_on_warning: true
