//! Two network namespaces with a cable between them, and no route to anything else.

use std::process::Command;

use super::process::Launch;

/// The test host, in the range reserved for benchmarks. `fixtures/lab/reach-out.yaml` aims at it.
pub const TEST_HOST: &str = "198.18.0.2";
const LAB_HOST: &str = "198.18.0.1";

pub struct Namespace {
    name: String,
}

impl Namespace {
    fn add(role: &str) -> Self {
        let name = format!("unkind-test-{}-{role}", std::process::id());
        Command::new("ip").args(["netns", "add", &name]).exits(0);
        let namespace = Self { name };
        namespace.ip("link set lo up");
        namespace
    }

    /// `ip netns exec` would hide the cgroup mounts from an engine.
    pub fn enter(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--net=/run/netns/{}", self.name)).arg(program);
        command
    }

    fn ip(&self, words: &str) {
        self.enter("ip").args(words.split(' ')).exits(0);
    }

    /// One of the kernel's counters for this namespace, such as `Ip:` and `InReceives`.
    pub fn counter(&self, protocol: &str, name: &str) -> u64 {
        let table = self.enter("cat").arg("/proc/net/snmp").exits(0).stdout;
        let mut rows = table.lines().filter(|row| row.starts_with(protocol)).map(str::split_whitespace);
        let (names, values) = (rows.next().unwrap(), rows.next().unwrap());
        let (_, value) = names.zip(values).find(|(column, _)| *column == name).unwrap();
        value.parse().unwrap()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("timeout").args(["30", "ip", "netns", "delete", &self.name]).status();
    }
}

pub struct Network {
    pub lab: Namespace,
    /// The test host. It is the lab's gateway, so all that leaves the lab arrives here and ends here.
    pub outside: Namespace,
}

impl Network {
    pub fn lay() -> Self {
        let (lab, outside) = (Namespace::add("lab"), Namespace::add("outside"));
        let settings = ["net.ipv4.ip_forward=0", "net.ipv6.conf.all.disable_ipv6=1"];
        outside.enter("sysctl").args(["--ignore", "--write"]).args(settings).exits(0);
        lab.ip(&format!("link add cable type veth peer name cable netns {}", outside.name));
        for (end, address) in [(&lab, LAB_HOST), (&outside, TEST_HOST)] {
            end.ip(&format!("address add {address}/24 dev cable"));
            end.ip("link set cable up");
        }
        lab.ip(&format!("route add default via {TEST_HOST}"));
        Self { lab, outside }
    }
}
