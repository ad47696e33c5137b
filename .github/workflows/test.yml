name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      CARGO_INCREMENTAL: 0
    steps:
      # The `install` check clones the checkout, which can't be done from a shallow one.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # scripts/test installs system packages only as root. The runner has Chrome and Node.js.
      - name: Install what the tests need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends nginx postgresql shellcheck \
            caddy git-lfs jgit-cli pgbouncer tinyproxy-bin
          rustup toolchain install stable --component clippy,rustfmt --target wasm32-unknown-unknown
      # For Traefik.
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/beeuni
            ~/.cargo/registry
            target
          key: test-${{ hashFiles('Cargo.lock', 'model/Cargo.lock', 'scripts/test') }}
          restore-keys: test-
      - run: scripts/test
