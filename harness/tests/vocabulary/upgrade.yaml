version: 1
about: kubeadm upgrades the control plane by a minor version, and the kubelet follows.
cluster: {kubernetes: 1.33.4, external-etcd: 1}
probes:
  kubelet: {object: {get: node/control-plane, field: .status.nodeInfo.kubeletVersion}}
  server: {object: {get: pod/kube-apiserver-control-plane, namespace: kube-system, field: ".spec.containers[0].image"}}
  certificate: {certificate: apiserver}
steps:
  - {name: before, within: 30s, for: 1s, expect: {kubelet.value: v1.33.4, server.exists: true}}
  - {name: upgrade, do: {upgrade: 1.34.3}, within: 90s, for: 1s,
     expect: {kubelet.value: v1.34.3, server.changes: 1.., certificate.renewals: 1..}}
