//! Other people's tools, aimed at this cluster and at none of the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use unkind_agent::protocol::{ETCD_PROGRAMS, Launch};
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Hostname;

use super::outfit::KUBECONFIG;
use super::pki;
use super::slot::Slot;
use crate::local::{PROXY_VARIABLES, Program};

/// kind's image keeps runc in the first of these.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone)]
pub struct Tools {
    pub slot: Arc<Slot>,
    pub kubectl: PathBuf,
}

impl Tools {
    fn aimed(&self, tool: &Path) -> Program {
        let folders = ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"];
        let program = folders
            .iter()
            .fold(Program::new(tool), |program, name| program.env(name, self.slot.folder.join("cache")));
        let names = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        let elsewhere = names.filter(|name| name.starts_with("HELM_KUBE") || name == "HELM_NAMESPACE");
        let program = elsewhere.chain(PROXY_VARIABLES.map(str::to_owned)).fold(program, Program::without_env);
        program.env("KUBECONFIG", self.slot.kubeconfig()).env("KUBERC", "off")
    }

    pub fn helm(&self, program: &Path) -> Program {
        self.aimed(program).limit(seconds(600))
    }

    pub fn kubectl(&self) -> Program {
        self.aimed(&self.kubectl)
    }
}

/// A user's command on a machine, with the variables that make kubectl and etcdctl work.
pub fn users_command(host: Hostname, words: &[String]) -> Launch {
    let mut env = BTreeMap::from([("PATH".to_owned(), format!("{PATH}:{}", ETCD_PROGRAMS))]);
    if host == Hostname::Client {
        env.insert("KUBECONFIG".to_owned(), KUBECONFIG.to_owned());
    } else {
        let files = [("CACERT", "ca.crt"), ("CERT", "unkind.crt"), ("KEY", "unkind.key")];
        env.extend(
            files.map(|(name, file)| (format!("ETCDCTL_{name}"), format!("{}/etcd/{file}", pki::FOLDER))),
        );
        env.insert("ETCDCTL_ENDPOINTS".to_owned(), "https://127.0.0.1:2379".to_owned());
    }
    with_assignments(env, words)
}

/// As in a shell, a command may start with `NAME=value`. With nothing after those, it lists its variables.
fn with_assignments(mut env: BTreeMap<String, String>, words: &[String]) -> Launch {
    let assignments: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
    let mut words: Vec<_> = words.iter().skip(assignments.len()).cloned().collect();
    env.extend(assignments.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
    if words.is_empty() {
        words.push("env".to_owned());
    }
    Launch { words, env }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_assignments_are_variables_and_they_win() {
        let words = ["A=1=2", "etcdctl", "--rev=2"].map(str::to_owned);
        let launch = with_assignments([("A".into(), "ours".into())].into(), &words);
        assert_eq!(launch, Launch { words: words[1..].to_vec(), env: [("A".into(), "1=2".into())].into() });
    }
}
