name: CI

on:
  push:
    branches: [main]
  pull_request:
  # A release runs all of this on its own commit.
  workflow_call:

permissions:
  contents: read

# A push to a pull request ends its earlier run.
concurrency:
  group: ci-${{ github.event.number || github.run_id }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          components: clippy,rustfmt
          cache: lint
      - run: cargo xtask lint

  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      DATA_REPOSITORY: ${{ vars.DSH_SHARED_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          components: rust-analyzer,rust-src
          cache: test
      - uses: ./.github/actions/test-bed
      # The public data is other people's work, so it has a repository of its own. Without it, its tests are skipped.
      - if: env.DATA_REPOSITORY != ''
        run: |
          git clone --depth 1 "$DATA_REPOSITORY" ../shared
          echo "DSH_SHARED_DIR=$(dirname "$PWD")/shared" >> "$GITHUB_ENV"
      - run: cargo xtask test

  # The unit tests, and the portable end-to-end tests in the host's wheel for that system.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      # Tests compare files byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          cache: test
      - run: cargo xtask test
