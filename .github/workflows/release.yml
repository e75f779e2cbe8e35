name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # On the oldest Ubuntu at hand, since the binary needs a glibc at least as new as the one that built it.
  linux:
    strategy:
      matrix:
        include:
          - {cpu: x86_64, runner: ubuntu-22.04}
          - {cpu: aarch64, runner: ubuntu-22.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100 --profile minimal
      - run: cargo +1.100 build --release --locked
      - run: .ci/pack target/release/unkind
      # An artifact would lose the files' modes.
      - run: target/release/unkind pack-agent agent && tar -cf agent.tar agent
      - uses: actions/upload-artifact@v4
        with:
          name: agent-${{ matrix.cpu }}
          path: agent.tar
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.cpu }}-linux
          path: target/dist
          if-no-files-found: error

  macos:
    needs: linux
    strategy:
      matrix:
        include:
          - {cpu: x86_64, runner: macos-15-intel}
          - {cpu: aarch64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: agent-${{ matrix.cpu }}
      - run: rustup toolchain install 1.100 --profile minimal
      - run: cargo +1.100 build --release --locked
      - run: tar -xf agent.tar && .ci/pack target/release/unkind agent
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.cpu }}-macos
          path: target/dist
          if-no-files-found: error

  publish:
    needs: [linux, macos]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes ./*.tar.gz ./*.sha256
        env:
          GH_TOKEN: ${{ github.token }}
