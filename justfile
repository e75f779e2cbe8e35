set positional-arguments

# The cargo profile that `dist` builds.
profile := "release"

# How many parts `nightly` splits the catalogue into.
shards := "2"

# Run the tests that need no cluster
quick:
    cargo test --lib --bins

# Run the tests, on real clusters too, but not those of `slow`, `browser` and `kernel`
test:
    cargo test

# Run the slower tests of endings, mishaps and stacked etcd
slow:
    cargo test --test cluster slow_ -- --ignored

# Test the HTML report in a real browser (needs chromium)
browser:
    cargo test --test cluster browser -- --ignored

# Run the checks that could hang a kernel, in the guest
kernel:
    GUEST_MINUTES=30 GUEST_SCRIPT=harness/tests/guest/checks guest/run run harness/tests/guest/stalled.yaml --source packages

# Measure speed, as root on an idle machine. The parts are start, outage, load, check, disk and suite
bench *PARTS:
    cargo bench --bench speed -- "$@"

# Check formatting and lints
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings

# Run scenarios: just run etcd-split --controls
run *ARGS:
    cargo run -- run "$@"

# Run a command in an emulated machine with cgroup v2: just guest run etcd-split
guest *ARGS:
    guest/run "$@"

# Write docs/reference.md and scenarios/schema.json from the types
reference:
    UNKIND_UPDATE=1 cargo test --bins current

# Run the catalogue and its controls shard by shard, then merge the reports
nightly *ARGS:
    #!/usr/bin/env bash
    set -euo pipefail
    out=reports/nightly-$(date -u +%Y-%m-%dT%H-%M-%SZ)
    count={{ quote(shards) }}
    for shard in $(seq "$count"); do
        status=0
        cargo run -- run catalogue --controls --shard "$shard/$count" --out "$out/shard-$shard" "$@" || status=$?
        # A red shard is the merge's to judge. Any other status means that there is nothing to merge.
        case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
    done
    cargo run -- report "$out"/shard-* --out "$out/merged"

# Run the catalogue without its faults, and fail if a symptom still shows (needs jq)
sweep *ARGS:
    #!/usr/bin/env bash
    set -euo pipefail
    command -v jq >/dev/null || { echo "sweep needs jq" >&2; exit 2; }
    out=reports/sweep-$(date -u +%Y-%m-%dT%H-%M-%SZ)
    status=0
    cargo run -- run catalogue --without-faults --out "$out" "$@" || status=$?
    case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
    # The fixed version of a bug may pass. A run that had no cluster is not green, but it shows nothing.
    complaints=$(jq -r '
        (.runs[] | select(.verdict == "reproduced") | "reproduced without faults: \(.folder)"),
        (.runs | group_by(.scenario)[] | select(all(.verdict == "pass")) | "green without faults: \(.[0].scenario)"),
        (.runs[] | select(.versions == null) | "had no cluster: \(.folder)"),
        (select(.planned > (.runs | length)) | "some runs were not recorded")
    ' "$out/report.json")
    [ -z "$complaints" ] || { echo "$complaints" >&2; exit 1; }
    echo "no scenario is green without its faults"

# Build the Linux agent in a container, beside a debug build for a Mac. ENGINE is docker or podman
agent ENGINE="docker":
    mkdir -p target/debug/agent
    "$1" run --rm --volume "$PWD:/source:ro" --volume "$PWD/target/debug/agent:/agent" --workdir /source \
        --volume unkind-agent-build:/build --env CARGO_TARGET_DIR=/build/target --env CARGO_HOME=/build/cargo \
        rust:1.100-bookworm cargo run --locked -- pack-agent /agent

# Pack the binary, the licence and the README into target/dist, with a checksum
dist:
    #!/usr/bin/env bash
    set -euo pipefail
    profile={{ quote(profile) }}
    cargo build --locked --profile "$profile"
    case $profile in dev) folder=debug ;; *) folder=$profile ;; esac
    agent=target/debug/agent
    [ -d $agent ] || agent=
    .ci/pack "${CARGO_TARGET_DIR:-target}/$folder/unkind" $agent
