# A tag such as v0.1.0 makes a draft release, with an archive for each system.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since a binary needs a C library at least as new as its builder's.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal --no-self-update
      - run: cargo +1.95.0 test --locked --package amr-secretary --package amr-store --package amr-room
      - run: cargo +1.95.0 xtask dist
      - name: Hold the demo, and check the version against the tag
        shell: bash
        run: |
          target/release/amr demo --headless
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$(target/release/amr --version)" = "amr ${GITHUB_REF_NAME#v}" ]
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.zip
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum amr-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" amr-* SHA256SUMS --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
