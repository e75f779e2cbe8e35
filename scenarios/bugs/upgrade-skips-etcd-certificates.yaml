# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A kubeadm upgrade that leaves etcd's manifest as it is renews the API server's certificate and not
  etcd's, which then expire unnoticed. Here the upgrade is to the version that already runs.
  Reported in https://github.com/kubernetes/kubeadm/issues/2989 and fixed by
  https://github.com/kubernetes/kubernetes/pull/124688
tags: [bug, kubeadm, certificates, upgrade]
params: {release: 1.30.3}
matrix: {release: [1.30.3, 1.31.4]}
cluster: {base: single-node, kubernetes: $release}
probes:
  api: {api: {path: /readyz}, every: 150ms}
  changed: {command: {node: control-plane, run: "pgrep -f ^kube-apiserver.*privileged=True"}, baseline: false}
  apiserver: {certificate: apiserver}
  etcd-server: {certificate: etcd-server}
  etcd-peer: {certificate: etcd-peer}
steps:
  # kubeadm passes over a component whose manifest would stay the same.
  - name: give the upgrade something to change
    do:
      exec:
        node: control-plane
        run: sed -i s/privileged=true/privileged=True/ /etc/kubernetes/manifests/kube-apiserver.yaml
    within: 60s
    for: 4s
    expect: {changed.status: 0, api.errors: 0}
  - name: upgrade
    do: {upgrade: {to: $release, kubelets: false}}
    within: 5s
    for: 3s
    expect: {apiserver.renewals: 1.., etcd-server.renewals: 1.., etcd-peer.renewals: 1..}
    broken:
      versions: {kubernetes: "<1.31"}
      expect: {apiserver.renewals: 1.., etcd-server.renewals: 0, etcd-peer.renewals: 0}
