//! On the user's own Docker or Podman, without root: an engine elsewhere, the seal, `clean`, and the `upstream` source.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::files::{entries, only_entry, only_run};
use crate::support::lab::{Brand, CLOCK_AHEAD, Lab};
use crate::support::process::{Launch, Running};
use crate::support::unkind::Turn;

const SCENARIO: &str = "reach-out.yaml";
/// On the lab's own loopback, where every port is free.
const MIRROR_PORT: &str = "5000";

/// One test, because a lab takes minutes to build.
#[test]
fn on_the_users_docker_clusters_are_sealed_strangers_are_spared_and_mirrors_serve_upstream() {
    let _turn = Turn::take();
    try_everything(&Lab::open(Brand::Docker), "your Docker");
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_on_roots_podman_all_of_that_holds_too() {
    let _turn = Turn::take();
    try_everything(&Lab::open(Brand::Podman), "your Podman");
}

fn try_everything(lab: &Lab, engine: &str) {
    lab.online("unkind").args(["prepare", SCENARIO, "--source", "packages"]).exits(0).says(engine);
    let node_image = client(lab, &["images", "--format={{.Repository}}:{{.Tag}}", "unkind.local/node"]);

    etcd_split_passes_though_the_engine_has_its_own_files_and_clock(lab, &node_image);
    a_sealed_cluster_sends_nothing(lab);
    with_egress_the_same_steps_arrive(lab);
    clean_spares_the_users_container(lab, &node_image);

    let _mirror = start_mirror(lab, &node_image);
    a_wrong_checksum_is_refused(lab);
    upstream_parts_come_through_mirrors(lab);
}

fn client(lab: &Lab, words: &[&str]) -> String {
    lab.client().args(words).exits(0).stdout.trim().to_owned()
}

/// No cluster here is used twice, so a checkpoint would be wasted.
fn run(lab: &Lab, source: &str, out: &str) -> Command {
    let mut command = lab.inside("unkind");
    command.args(["run", SCENARIO, "--cold", "--source", source, "--out", out]);
    command
}

#[track_caller]
fn passes_in_silence(lab: &Lab, run: &mut Command) {
    let received = || lab.network.outside.counter("Ip:", "InReceives");
    let before = received();
    let said = run.exits(0);
    said.says("engine: your ");
    assert_eq!(received() - before, 0, "packets left a sealed cluster\n{said}");
    assert_eq!(lab.inside("unkind").arg("ps").exits(0).stdout, "", "{said}");
}

fn etcd_split_passes_though_the_engine_has_its_own_files_and_clock(lab: &Lab, image: &str) {
    let cat = ["run", "--rm", "--pull=never", "--network=none", "--entrypoint=cat"];
    let offsets = client(lab, &[&cat[..], &[image, "/proc/self/timens_offsets"]].concat());
    assert!(offsets.contains(CLOCK_AHEAD), "{offsets}");
    let state = lab.path("state").display().to_string();
    lab.client()
        .args(cat)
        .args(["--volume=/:/host:ro", image, &format!("/host{state}")])
        .exits(1)
        .says("No such file");

    let arguments = ["run", "etcd-split", "--cold", "--strict", "--source", "packages", "--out", "split"];
    passes_in_silence(lab, lab.inside("unkind").args(arguments));
}

/// Its agent is a packed one, as on a Mac. Its pod network is the user's own, and so is one of its images.
fn a_sealed_cluster_sends_nothing(lab: &Lab) {
    let loaded = client(lab, &["load", "--quiet", "--input", &etcd_image(lab).to_string_lossy()]);
    client(lab, &["tag", loaded.rsplit(' ').next().unwrap(), "own.test/idler:latest"]);
    let mut sealed = run(lab, "packages", "sealed");
    sealed.args([
        "--set=idler=own.test/idler",
        "--set=network=none",
        "--set=manifests=[own-network.yaml, caller.yaml]",
    ]);
    sealed.env("UNKIND_AGENT", "packed").exits(3).says("there is none in packed");
    lab.inside("unkind").args(["pack-agent", "packed"]).exits(0);
    passes_in_silence(lab, &mut sealed);
}

/// The control: without it, silence could mean that the steps send nothing.
fn with_egress_the_same_steps_arrive(lab: &Lab) {
    let said = run(lab, "packages", "open").args(["--set", "egress=true"]).exits(0);
    let host = &lab.network.outside;
    assert!(host.counter("Ip:", "InReceives") > 0, "no packet arrived\n{said}");
    // Nothing listens on the test host, so it turns away each connection and each lookup.
    assert!(host.counter("Tcp:", "OutRsts") >= 3, "not all three connections arrived\n{said}");
    assert!(host.counter("Udp:", "NoPorts") > 0, "no lookup arrived\n{said}");
}

/// It has our image and a name like ours, and lacks only our labels.
fn clean_spares_the_users_container(lab: &Lab, image: &str) {
    let name = "unkind-9-control-plane";
    let options = ["--detach", "--pull=never", "--network=none", "--entrypoint=sleep"];
    lab.client().args(["run", "--name", name]).args(options).args([image, "600"]).exits(0);
    assert_eq!(lab.inside("unkind").arg("ps").exits(0).stdout, "");
    let said = lab.inside("unkind").arg("clean").exits(0);
    assert_eq!(client(lab, &["ps", "--format={{.Names}}"]), name, "{said}");
    client(lab, &["rm", "--force", name]);
}

/// It is built on BusyBox, so it also does for an image that only sleeps.
fn etcd_image(lab: &Lab) -> PathBuf {
    let is_etcds = |archive: &PathBuf| {
        String::from_utf8_lossy(&fs::read(archive).unwrap()).contains("unkind.local/etcd:")
    };
    let mut archives =
        entries(&lab.path("state/parts"), "image-").into_iter().map(|part| part.join("image.tar"));
    archives.find(is_etcds).unwrap()
}

/// Serves the parts that were built from packages, under their upstream names.
fn start_mirror(lab: &Lab, node_image: &str) -> Running {
    client(lab, &["save", "--output=node.tar", node_image]);
    let parts = lab.path("state/parts");
    // Traefik is pulled, but never started.
    let layout = r#"
        for name in kindest/node etcd-development/etcd library/busybox library/traefik shop/idler; do
            mkdir -p mirror/images/$name
            ln -s "$2" mirror/images/$name/any.tar
        done
        ln -sf "$1" mirror/images/kindest/node/any.tar
        for state in intact corrupt; do
            release=mirror/files/$state/kubernetes-sigs/kind/releases/download/v0.31.0
            kind=$release/kind-linux-$(dpkg --print-architecture)
            mkdir -p $release
            ln -s "$3" $kind
            if [ $state = intact ]; then sha256sum $kind; else sha256sum /dev/null; fi >$kind.sha256sum
        done"#;
    let files = [lab.path("node.tar"), etcd_image(lab), only_entry(&parts, "kind-").join("kind")];
    lab.inside("sh").args(["-ec", layout, "sh"]).args(files).exits(0);
    let mut mirror = lab.inside("python3").args(["mirror.py", MIRROR_PORT, "mirror"]).start();
    mirror.await_text("serving");
    mirror
}

fn run_upstream(lab: &Lab, downloads: &str) -> Command {
    let mirror = format!("127.0.0.1:{MIRROR_PORT}");
    let mut command = run(lab, "upstream", downloads);
    command.args(["--registry-mirror", &mirror]);
    command.env("UNKIND_DOWNLOAD_MIRROR", format!("http://{mirror}/{downloads}"));
    // A machine without internet access may have no certificate authorities.
    command.env("SSL_CERT_FILE", "/dev/null").env_remove("SSL_CERT_DIR");
    command
}

fn a_wrong_checksum_is_refused(lab: &Lab) {
    let said = run_upstream(lab, "corrupt").exits(3);
    said.says("SHA-256");
    for folder in ["state/parts", "state/scratch"] {
        let left = entries(&lab.path(folder), "upstream-kind");
        assert!(left.is_empty(), "the download is kept in {left:?}\n{said}");
    }
}

fn upstream_parts_come_through_mirrors(lab: &Lab) {
    passes_in_silence(lab, run_upstream(lab, "intact").args(["--set", "idler=shop/idler:1"]));
    assert_eq!(only_run(&lab.path("intact"))["supply"]["source"], "upstream");
    assert!(only_entry(&lab.path("state/parts"), "upstream-kind").join("kind").is_file());
}
