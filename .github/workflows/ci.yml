name: CI

on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.15"
          - python: "3.13" # Colab's versions
            pins: >-
              jax==0.11.1 jaxlib==0.11.1 numpy==2.1.3 pandas==2.2.3
              scikit-learn==1.6.1 scipy==1.16.3 optax==0.2.8
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
        env:
          PINS: ${{ matrix.pins }}
