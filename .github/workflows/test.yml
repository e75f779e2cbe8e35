name: test

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100 --profile minimal --component rustfmt,clippy
      - run: cargo +1.100 fmt --all --check
      - run: cargo +1.100 clippy --workspace --all-targets --locked -- -D warnings

  # A Mac runner has no container engine, so this only shows that the harness builds there.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.100 --profile minimal
      - run: cargo +1.100 check --locked

  # The tests on real clusters need root on Debian, where they start an engine of their own.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: rust:1.100-bookworm
      options: --privileged --cgroupns=host --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install what the tests run
        run: apt-get update -q && apt-get install -qy --no-install-recommends iproute2 procps python3
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Raise the inotify limits
        run: sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
      - run: cargo test --locked
