//! One line of YAML for each fault, action and probe, as the reference shows it.

pub const ACTIONS: &str = r#"
stop: {component: kubelet, node: worker}
kill: {pods: app=web, count: 1}
pause: {component: etcd, node: leader}
hang: {pods: app=web, count: 1}
restart: {component: kubelet, node: workers, every: 10s}
configure: {component: kube-apiserver, flags: {max-requests-inflight: 10}}
swap: {component: kubelet, node: worker, to: {version: 1.33}}
upgrade: 1.34
node-stop: {labelled: topology.kubernetes.io/zone=a}
reboot: worker
freeze: {hosting: app=web}
shutdown: worker
node-replace: worker
drain: worker
rollout: deployment/web
clock: {pods: app=web, by: -10m}
partition: {pods: app=web, from: {service: db}}
loss: {node: worker, share: 20%}
delay: {pods: app=web, peers: {pods: app=db}, by: 200ms}
bandwidth: {pods: app=db, rate: 1Mi}
api-fault: {client: {component: kube-scheduler}, verbs: create, resource: pods/binding, nth: 1, lose-reply: true}
etcd-split: etcd-1
etcd-wipe: follower
etcd-empty
etcd-snapshot
etcd-restore: backup
etcd-lose-quorum
etcd-add
etcd-remove: follower
etcd-move-leader
etcd-compact
etcd-defragment
etcd-exhaust-quota
disk: {pods: app=db, delay: 300ms}
fill: {pods: app=db, leave: 1Mi}
cpu-pressure: {node: worker, cores: 0.5}
memory-pressure: {node: worker, size: 256Mi}
dns: {name: db, fail: timeout}
certificate: {file: apiserver, expires-in: 10s}
plant: workloads/stranger.yaml
clone: {object: service/web, name: twin}
patch: {object: configmap/site, with: {data: {index.html: broken}}}
scale: {object: deployment/web, to: 0}
delete: {object: pods, selector: app=web, count: 1}
load: {api: {list: pods, as: alice}, every: 10ms}
apply: {objects: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]}
kustomize: overlays/test
helm: {chart: chart, release: shop, set: {replicaCount: 3}}
image: shop:dev
addon: ingress
tls-secret: {name: shop, hosts: shop.example}
write: {node: workers, path: /etc/shop/mode, text: strict}
kubectl: {run: taint node worker gone=true:NoExecute, undo: taint node worker gone-}
exec: {pods: app=web, run: mv /site /away, undo: mv /away /site}
"#;

pub const PROBES: &str = r#"
http: {ingress: /orders, tls: true, keep-alive: true, body: tea, matching: accepted}
grpc: {service: web, port: 9090}
tcp: {service: db, keep-alive: true}
dns: {name: web, from: {pod: app=caller}}
api: {get: configmap/site}
calls: {client: {pods: app=operator}, verbs: [create, delete], resource: pods}
metric: {name: apiserver_request_total, labels: {code: 429}, component: kube-apiserver}
pods: app=web
object: {get: pod/web, field: .status.phase}
state: {kinds: [deployments, pods]}
events: {reason: FailedMount}
logs: {matching: lost lease, component: kube-scheduler}
audit: service/web
etcd: members
watch: {member: etcd-1}
certificate: apiserver
command: {pod: app=db, run: valkey-cli ping}
store: {pod: app=db, write: valkey-cli -e set $KEY $VALUE, read: valkey-cli -e get $KEY}
"#;

pub fn of<'a>(examples: &'a str, name: &str) -> Option<&'a str> {
    examples.lines().find(|line| line.split(':').next() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::actions::action_kinds;
    use crate::loading::{Overrides, Scenario};
    use crate::probes::probe_kinds;

    #[test]
    fn every_kind_has_an_example_that_checks_without_a_warning() {
        let folder = tempfile::tempdir().unwrap();
        let object = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}";
        for file in ["chart/Chart.yaml", "overlays/test/kustomization.yaml", "workloads/stranger.yaml"] {
            let file = folder.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, object).unwrap();
        }
        let mut text =
            "version: 1\ncluster: {base: external-etcd, kubernetes: 1.33, audit: true}\nprobes:\n".to_owned();
        for (name, _) in probe_kinds() {
            text += &format!("  {name}:\n    {}\n", of(PROBES, name).expect(name));
        }
        text += "steps:\n  - {name: backup, do: etcd-snapshot}\n";
        for (name, _) in action_kinds() {
            text += &format!("  - do:\n      {}\n", of(ACTIONS, name).expect(name));
        }
        let scenario = Scenario::from_text(&folder.path().join("all.yaml"), "all.yaml", &text).unwrap();
        let plans = scenario
            .plans(&Overrides::default())
            .unwrap_or_else(|problems| panic!("{}", problems.render(false)));
        assert_eq!(plans[0].criteria.warnings, [""; 0]);
    }
}
