name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Linux, runner: ubuntu-24.04, command: .ci/run }
          - { name: macOS, runner: macos-26, command: cargo test --locked --no-fail-fast }
          - { name: Wine, runner: ubuntu-24.04, command: .ci/windows }
          # tests/it needs a Unix. The smoke test runs the demo's commands in the runner's Git Bash.
          - name: Windows
            runner: windows-2025
            command: |
              cargo test --locked --lib
              cargo build --locked
              PAICLI_BIN=target/debug/paicli.exe python benches/smoke.py
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: ${{ matrix.command }}
