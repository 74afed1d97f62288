name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-26, target: aarch64-apple-darwin }
          - { runner: macos-26-intel, target: x86_64-apple-darwin }
          - { runner: ubuntu-24.04, target: x86_64-pc-windows-gnu }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python3 packaging/build.py --target ${{ matrix.target }}
      - if: ${{ !contains(matrix.target, 'windows') }}
        run: .ci/install
        env:
          PAICLI_BIN: target/${{ matrix.target }}/release/paicli
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: target/dist

  publish:
    needs: build
    # The platforms that were built are released, even if another one failed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: built
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir dist
          find built -type f -exec cp {} dist \;
          cd dist
          sha256sum paicli* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" paicli* SHA256SUMS --repo "$GITHUB_REPOSITORY" --generate-notes
