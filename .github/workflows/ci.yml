name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      CHROMIUM: google-chrome
      DATA_REPOSITORY: ${{ vars.DSH_SHARED_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt,rust-analyzer,rust-src
          rustup default 1.95
      # The public data is other people's work, so it has a repository of its own. Without it, its tests are skipped.
      - if: env.DATA_REPOSITORY != ''
        run: |
          git clone --depth 1 "$DATA_REPOSITORY" ../shared
          echo "DSH_SHARED_DIR=$(dirname "$PWD")/shared" >> "$GITHUB_ENV"
      - run: bash .ci/install
      - run: cargo xtask test
      - run: cargo xtask lint
