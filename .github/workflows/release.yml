name: Release

on:
  push:
    tags: ["v*"]

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --release --locked
      - run: python3 benches/smoke.py
      - name: Pack the binary, the manual and the completions
        env:
          TARGET: ${{ matrix.target }}
        run: |
          name="paicli-$GITHUB_REF_NAME-$TARGET"
          mkdir -p "$name/completions"
          cp -R target/release/paicli README.md README.zh-CN.md LICENSE docs "$name"
          for shell in bash zsh fish; do
            target/release/paicli completions "$shell" >"$name/completions/paicli.$shell"
          done
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: paicli-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum paicli-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" paicli-*.tar.gz SHA256SUMS --repo "$GITHUB_REPOSITORY" --generate-notes
