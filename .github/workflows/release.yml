name: Release

on:
  push:
    # The core is a library, with no engine to build.
    tags: ['*-v[0-9]*', '!dsh-core-v*']

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  installs:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: cargo xtask test --installs

  engine:
    strategy:
      matrix:
        include:
          # Zig links against an old glibc, so the engines run on any glibc distribution since 2014.
          - { platform: linux-x64, os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, glibc: '2.17' }
          - { platform: linux-arm64, os: ubuntu-24.04, target: aarch64-unknown-linux-gnu, glibc: '2.17' }
          - { platform: darwin-arm64, os: macos-15, target: aarch64-apple-darwin }
          - { platform: darwin-x64, os: macos-15, target: x86_64-apple-darwin }
          - { platform: win32-x64, os: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      GLIBC: ${{ matrix.glibc }}
      PLATFORM: ${{ matrix.platform }}
      SUFFIX: ${{ matrix.suffix }}
      # The engine needs no Visual C++ runtime on the user's machine.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          rustup default 1.95
      - name: Build
        run: |
          name="dsh-${GITHUB_REF_NAME%-v*}"
          if [ -n "$GLIBC" ]; then
            python3 -m venv "$RUNNER_TEMP/zig"
            "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild ziglang
            PATH="$RUNNER_TEMP/zig/bin:$PATH" cargo zigbuild --locked --profile lto -p "$name" --target "$TARGET.$GLIBC"
          else
            cargo build --locked --profile lto -p "$name" --target "$TARGET"
          fi
          mkdir -p "engines/$PLATFORM"
          cp "target/$TARGET/lto/$name$SUFFIX" "engines/$PLATFORM/"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: engines

  bundle:
    needs: [engine, installs]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: engines
          merge-multiple: true
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - name: Pack and publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          plugin="${GITHUB_REF_NAME%-v*}"
          # This file exists only if the tag names the plugin's version.
          bundle="dist/dsh-$plugin-${GITHUB_REF_NAME##*-v}.tgz"
          # Artifacts lose their mode.
          chmod +x engines/*/*
          cargo xtask dist "$plugin" --engines engines
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file dist/INSTALL.md "$bundle" "$bundle.sha256"
