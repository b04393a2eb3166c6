name: Ubuntu's test bed
description: What the end-to-end tests need on Ubuntu, once Rust is there.

runs:
  using: composite
  steps:
    # It fetches Go, gopls, Python 3.13 and whatever else the runner lacks.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    # Ubuntu 24.04 forbids the user namespaces in which bubblewrap runs the host's shell.
    - shell: bash
      run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
    # Ubuntu's Chromium is a snap, and the runner has Chrome.
    - shell: bash
      run: echo CHROMIUM=google-chrome >> "$GITHUB_ENV"
    - shell: bash
      run: bash .ci/install
