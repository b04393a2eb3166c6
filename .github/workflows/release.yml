# Each step's logic is in xtask/src/release/. See docs/releasing.md.
name: Release

on:
  push:
    # The core is a library, with no engine to build.
    tags: ['*-v[0-9]*', '!dsh-core-v*']
  # GitHub starts nothing when more than three tags are pushed at once, so four plugins are released from here.
  workflow_dispatch:
    inputs:
      plugins:
        description: Plugins to release, separated by spaces. Empty for all whose version has no release yet
        type: string

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      plugins: ${{ steps.plan.outputs.plugins }}
    steps:
      - uses: actions/checkout@v4
        with:
          # For the tags.
          fetch-depth: 0
      - uses: ./.github/actions/toolchains
      - id: plan
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event_name == 'push' && github.ref_name || '' }}
          PLUGINS: ${{ inputs.plugins }}
        run: cargo xtask release plan --tag "$TAG" --plugins "$PLUGINS" | tee --append "$GITHUB_OUTPUT"

  ci:
    needs: plan
    uses: ./.github/workflows/ci.yml

  installs:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade's test builds an earlier release from the history.
          fetch-depth: 0
      - uses: ./.github/actions/toolchains
        with:
          components: rust-analyzer,rust-src
      - uses: ./.github/actions/test-bed
      - run: cargo xtask test --installs

  # Each engine is built and started on its own system, from no cache. cargo-zigbuild and Zig are pinned in engines.rs.
  engines:
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
      - env:
          PLUGINS: ${{ needs.plan.outputs.plugins }}
        run: cargo xtask release engines "$PLUGINS"
      - uses: actions/upload-artifact@v4
        with:
          name: engines-${{ matrix.os }}
          path: engines
          if-no-files-found: error

  publish:
    needs: [plan, ci, installs, engines]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
      - uses: actions/download-artifact@v4
        with:
          pattern: engines-*
          path: engines
          merge-multiple: true
      # Artifacts lose their mode.
      - run: chmod +x engines/*/*/*
      - env:
          GH_TOKEN: ${{ github.token }}
          PLUGINS: ${{ needs.plan.outputs.plugins }}
          REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: cargo xtask release publish "$PLUGINS" --repository "$REPOSITORY" --branch "$BRANCH"

  installer:
    needs: [plan, publish]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    # One at a time, so that the last has the bundles of all runs. GitHub may cancel one that waits, which loses nothing.
    concurrency: installer
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
      - env:
          GH_TOKEN: ${{ github.token }}
          PLUGINS: ${{ needs.plan.outputs.plugins }}
        run: cargo xtask release installer "$PLUGINS"
