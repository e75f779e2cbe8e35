//! What goes wrong around a scenario makes it inconclusive, and the reason says what that was.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use crate::support::files::{fixture, only_run, runs};
use crate::support::process::{Launch, Running, Transcript, processes};
use crate::support::unkind::{Turn, assert_nothing_is_left, prepared_home, run};

#[track_caller]
fn is_inconclusive(reason: &str, go: impl FnOnce(&Path) -> Running) -> Transcript {
    let out = tempfile::tempdir().unwrap();
    let said = go(out.path()).exits(3);
    let report = only_run(out.path());
    assert_eq!(report["verdict"], "inconclusive", "{said}");
    assert!(report["reason"].as_str().is_some_and(|text| text.contains(reason)), "not `{reason}`\n{said}");
    said
}

fn mishap(out: &Path, settings: &[&str]) -> Running {
    let mut command = run(fixture("mishap.yaml"), out);
    command.args(settings.iter().flat_map(|setting| ["--set", setting])).start()
}

/// The control of the others, which also shows that a slot with a taken port is passed over.
#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_with_no_mishap_but_a_taken_port_it_passes() {
    let _turn = Turn::take();
    let api_of = |slot: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, 21_002 + 32 * slot)).unwrap();
    let _all_but_the_first: Vec<_> = (2..=64).map(api_of).collect();
    let out = tempfile::tempdir().unwrap();
    mishap(out.path(), &[]).exits(0);
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_dead_agent_or_an_unobservable_node() {
    let _turn = Turn::take();
    let dead = ["node=client", "run=pkill -KILL -f [s]ample"];
    is_inconclusive("the agent on client stopped", |out| mishap(out, &dead));
    let said = is_inconclusive("cannot be observed", |out| mishap(out, &["run=pkill -STOP -f [i]nventory"]));
    assert_nothing_is_left(&said);
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_dead_engine_costs_only_the_run_under_way() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let mut running = run(fixture("mishap.yaml"), out.path()).args(["--repeat", "2", "--jobs", "1"]).start();
    running.await_text(" exec: ");
    // The run started the engine, which ends with this wrapper.
    let mut own = processes().into_iter().filter(|process| process.parent == running.id());
    let engine = own.find(|process| process.command.contains("engine.sh")).unwrap();
    kill(engine.id, Signal::SIGKILL).unwrap();

    let said = running.exits(3);
    let [lost, next] = &runs(out.path())[..] else { panic!("{said}") };
    assert!(
        lost["verdict"] == "inconclusive" && lost["reason"].as_str().unwrap().contains("stopped"),
        "{said}"
    );
    assert_eq!(next["verdict"], "pass", "{said}");
    assert_nothing_is_left(&said);
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_starvation_gives_neither_a_pass_nor_a_fail() {
    let _turn = Turn::take();
    is_inconclusive("starved", |out| {
        let mut running = mishap(out, &[]);
        running.await_text(" exec: ");
        running.signal(Signal::SIGSTOP);
        std::thread::sleep(Duration::from_secs(2));
        running.signal(Signal::SIGCONT);
        running
    });

    // No request fails, so this bound would fail on an idle machine.
    let hogs = "run=sh -c 'seq $((100 * $(nproc))) | setsid -f xargs -P0 -n1 timeout 15 yes >/dev/null 2>&1'";
    is_inconclusive("starved", |out| mishap(out, &["node=client", hogs, "errors=100%"]));
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_node_with_a_frozen_process_is_still_removed() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let freeze = "run=sh -ec 'cd /sys/fs/cgroup/freezer || cd /sys/fs/cgroup; mkdir ice; \
        setsid sleep 600 >/dev/null 2>&1 & echo $! >ice/cgroup.procs; \
        echo FROZEN >ice/freezer.state || echo 1 >ice/cgroup.freeze'";
    assert_nothing_is_left(&mishap(out.path(), &[freeze]).exits(0));
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_start_that_fails_quotes_what_keeps_dying() {
    let _turn = Turn::take();
    for (patch, culprit, words) in [
        ("{kind: KubeletConfiguration, maxPods: -7}", "kubelet.service keeps failing", "maxPods"),
        (
            "{kind: ClusterConfiguration, apiServer: {extraArgs: {no-such-flag: x}}}",
            "kube-apiserver keeps failing",
            "unknown flag: --no-such-flag",
        ),
    ] {
        let cluster = format!("cluster={{kind: {{kubeadmConfigPatches: ['{patch}']}}}}");
        let said = is_inconclusive(culprit, |out| mishap(out, &[&cluster]));
        said.says(words).says("starting the control plane");
        assert_nothing_is_left(&said);
    }
}

/// A run in namespaces of its own, after a script has spoilt them.
fn spoilt(namespaces: &[&str], script: &str, out: &Path) -> Command {
    let run = run(fixture("healthy.yaml"), out);
    let mut command = Command::new("unshare");
    command.args(namespaces).args(["sh", "-ec", &format!("{script}; exec \"$@\""), "sh"]);
    command.arg(run.get_program()).args(run.get_args());
    command.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn a_machine_with_no_room_is_told_the_cure() {
    let _turn = Turn::take();
    prepared_home();
    let folder = tempfile::tempdir().unwrap();

    let few =
        "echo 8 >\"$FOLDER/limit\"; mount --bind \"$FOLDER/limit\" /proc/sys/fs/inotify/max_user_instances";
    is_inconclusive("sysctl fs.inotify.max_user_instances=", |out| {
        spoilt(&["--mount"], few, out).env("FOLDER", folder.path()).start()
    });

    let small = "mount -t tmpfs -o size=64m tmpfs \"$UNKIND_HOME\"";
    is_inconclusive("make room", |out| {
        spoilt(&["--mount"], small, out).env("UNKIND_HOME", folder.path()).start()
    });

    let routed = "ip link set lo up; ip route add unreachable 10.213.0.0/16";
    let said = is_inconclusive("set UNKIND_SUBNET", |out| spoilt(&["--net"], routed, out).start());
    assert_nothing_is_left(&said);
}
