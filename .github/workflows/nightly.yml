name: nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable build --release --locked
      - uses: actions/upload-artifact@v4
        with:
          name: unkind
          path: target/release/unkind
          if-no-files-found: error
          retention-days: 3

  # The catalogue is built into the binary, so these jobs need no checkout.
  shard:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: unkind
      - name: Raise the inotify limits
        run: sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
      - name: Run
        # Shorter than the job's limit, which leaves time to upload what was recorded.
        timeout-minutes: 110
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x unkind
          ./unkind run catalogue --controls --source upstream --shard "$SHARD" --out out
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: out
          overwrite: true
          retention-days: 3

  explore:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: unkind
      - name: Raise the inotify limits
        run: sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
      - name: Explore
        timeout-minutes: 50
        run: |
          chmod +x unkind
          ./unkind explore control-plane --seed "$GITHUB_RUN_NUMBER" --budget 30m --source upstream --out out
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
        run: cat out/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: exploration
          path: out
          overwrite: true

  report:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: unkind
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: |
          chmod +x unkind
          ./unkind report shards/* --out report
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
          overwrite: true
