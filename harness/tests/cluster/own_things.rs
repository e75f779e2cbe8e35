//! A team's own chart, kustomization, manifests and image.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::support::files::{assert_no_file_holds, check, copy, files_holding, fixture, only_run};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, engine_parts, prepared_home, run};

/// The value in `fixtures/own/manifests/talker.yaml`.
const SECRET: &str = "marmalade-on-a-tuesday";

#[test]
fn the_users_own_things_survive_an_etcd_outage_and_their_secret_is_in_no_output() {
    let _turn = Turn::take();
    let folder = tempfile::tempdir().unwrap();
    let (own, out) = (folder.path().join("my things"), folder.path().join("out"));
    copy(&fixture("own"), &own);
    let pause = engine_parts(&prepared_home()).join("usr/bin/catatonit");
    fs::write(own.join("idler.tar"), image_of(&pause, "own.test/idler:1")).unwrap();

    let said = run(own.join("outage.yaml"), &out).exits(0);

    let redacted = files_holding(&out, "the password is [redacted]");
    assert!(!redacted.is_empty(), "the log that held the Secret was not saved\n{said}");
    for form in [SECRET, &BASE64_STANDARD.encode(SECRET)] {
        assert_no_file_holds(&out, form);
        assert!(!said.has(form), "the Secret is printed\n{said}");
    }
    assert_nothing_is_left(&said);
}

#[test]
fn published_objects_run_as_they_are_and_what_cannot_work_is_told() {
    let _turn = Turn::take();
    let folder = tempfile::tempdir().unwrap();
    let (own, out) = (folder.path().join("own"), folder.path().join("out"));
    copy(&fixture("own"), &own);
    let pause = engine_parts(&prepared_home()).join("usr/bin/catatonit");
    fs::write(own.join("idler.tar"), image_of(&pause, "own.test/idler:latest")).unwrap();

    let said = run(own.join("published.yaml"), &out).exits(1);

    let report = only_run(&out);
    assert_eq!(report["steps"][0]["verdict"], "pass", "{said}");
    for (list, text) in [
        ("notes", "the Ingress default/named has the class `nginx`; Traefik serves it"),
        ("notes", "the Ingress default/annotated has the class `alb`; Traefik serves it"),
        ("warnings", "the Service default/echo can have no effect here"),
        ("warnings", "the HorizontalPodAutoscaler default/echo can have no effect here"),
    ] {
        assert!(report[list].to_string().contains(text), "{text}\n{said}");
    }
    assert!(check(&report, "complaint.status")["detail"].to_string().contains("No such file"), "{said}");
    assert_eq!(check(&report, "typo.value")["status"], "unsure", "{said}");
    assert_eq!(report["steps"][3]["verdict"], "inconclusive", "{said}");
    said.says("the NetworkPolicy default/deny can have no effect here").says("| to the errors");
    assert!(fs::read_to_string(out.join("index.html")).unwrap().contains("to the output\nto the errors"));
    assert_no_file_holds(&out, SECRET);
    assert_nothing_is_left(&said);
}

#[test]
fn a_crash_loop_ends_the_set_up_with_its_log_and_its_events() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = run(fixture("crash-loop.yaml"), out.path()).exits(3);
    let reason = only_run(out.path())["reason"].to_string();
    for text in ["the container shop of pod default/shop-", "/etc/shop.conf': No such file", "BackOff: "] {
        assert!(reason.contains(text), "{text}\n{said}");
    }
    assert!(!reason.contains("waited"), "{said}");
}

/// What `docker save` would write for an image that holds only catatonit, which is static.
fn image_of(catatonit: &Path, name: &str) -> Vec<u8> {
    let layer = archive(&[("catatonit", &fs::read(catatonit).unwrap())]);
    let sum: String = digest(&SHA256, &layer).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let config = json!({
        "os": "linux",
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "config": {"Entrypoint": ["/catatonit", "-P"]},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{sum}")]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
    archive(&[
        ("manifest.json", manifest.to_string().as_bytes()),
        ("config.json", config.to_string().as_bytes()),
        ("layer.tar", &layer),
    ])
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        builder.append_data(&mut header, name, *content).unwrap();
    }
    builder.into_inner().unwrap()
}
