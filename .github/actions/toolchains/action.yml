name: Toolchains
description: Rust, Node and Python, which every `cargo xtask` command may need.

inputs:
  components:
    description: Components of Rust beyond the compiler and cargo, separated by commas.
    default: ''
  cache:
    description: A name under which to keep what is compiled and installed. Without one, nothing is restored.
    default: ''

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 24
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: '3.11'
    - shell: bash
      env:
        COMPONENTS: ${{ inputs.components }}
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update ${COMPONENTS:+--component "$COMPONENTS"}
        rustup default 1.95
        echo CARGO_INCREMENTAL=0 >> "$GITHUB_ENV"
    - if: inputs.cache != ''
      uses: actions/cache@v4
      with:
        path: |
          ~/.cargo/registry
          target/debug/.fingerprint
          target/debug/build
          target/debug/deps
        key: cargo-${{ inputs.cache }}-${{ runner.os }}-${{ hashFiles('Cargo.lock', 'Cargo.toml', '.github/actions/**') }}
        restore-keys: cargo-${{ inputs.cache }}-${{ runner.os }}-
    # A virtual environment works only with the Python that made it. xtask itself replaces a tool whose pin has changed.
    - if: inputs.cache != ''
      uses: actions/cache@v4
      with:
        path: target/tools
        key: tools-${{ inputs.cache }}-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('xtask/tools/**', 'xtask/src/tools/**') }}
        restore-keys: tools-${{ inputs.cache }}-${{ runner.os }}-${{ steps.python.outputs.python-version }}-
