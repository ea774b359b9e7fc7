name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: Test on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - name: Keep LF in the files that are built into the program
        run: git config --global core.autocrlf false

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --no-self-update
          rustup default 1.95

      - uses: mamba-org/setup-micromamba@v2
        if: runner.os != 'Windows'
        with:
          init-shell: none

      - uses: actions/setup-node@v5
        if: runner.os == 'Windows'
        with:
          node-version: 24
          package-manager-cache: false

      # The profile is the one that `socratic doctor` gives on Ubuntu.
      - name: Install the system's packages, and let bubblewrap past AppArmor
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap tmux emacs-nox elpa-eglot fonts-noto-cjk fonts-noto-color-emoji
          echo 'abi <abi/4.0>, profile bwrap "/usr/bin/bwrap" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap
          sudo apparmor_parser -r /etc/apparmor.d/bwrap

      - name: Show what doctor finds
        run: |
          cargo build --locked
          target/debug/socratic doctor | tee "$RUNNER_TEMP/doctor" || true
          [[ $RUNNER_OS == Windows ]] || grep '^ok  *sandbox' "$RUNNER_TEMP/doctor"

      - name: Run every lint and test
        if: runner.os == 'Linux'
        run: tests/run

      # The runner has no Chromium.
      - name: Run the suite on macOS
        if: runner.os == 'macOS' && !cancelled()
        run: |
          tests/install
          cargo test --locked --no-fail-fast -- --skip a_page_is_driven_in_chromium

      # The tests that need a sandbox are marked as ignored here.
      - name: Run the suite on Windows
        if: runner.os == 'Windows'
        run: |
          for package in tests/agents tests/toolchains tests/vendors; do (cd "$package" && npm ci); done
          python -m pip install pytest
          cargo test --locked --no-fail-fast
