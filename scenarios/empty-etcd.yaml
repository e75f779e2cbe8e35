# yaml-language-server: $schema=schema.json
version: 1
about: >
  Every etcd member is replaced by an empty one. The story says that the kubelets then kill the whole
  workload. They do, but only once they list their pods again: neither the empty etcd nor a restarted
  API server makes them. A snapshot restore brings the workload back. In the control the kubelets are
  left alone, and nothing dies.
tags: [incident, etcd, kubelet]
params: {kubelets: restarted}
controls: [{kubelets: left-alone}]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  get: {api: {get: configmap/site}}
  list: {api: {list: pods}}
  web: {pods: app=web}
steps:
  - name: etcd is empty
    do: etcd-empty
    within: 30s
    for: 10s
    expect: {get.404: 100%, ingress.errors: 0, web.killed: 0, web.running: 2}
  - name: the API server restarts and knows no pods
    do: {restart: kube-apiserver}
    within: 60s
    for: 15s
    expect: {list.empty: 100%, ingress.errors: 0, web.killed: 0, web.running: 2}
  - name: the kubelets list again and kill everything
    when: {kubelets: restarted}
    do: {restart: kubelet}
    within: 30s
    expect: {web.killed: 2, web.running: 0, ingress.errors: 100%}
  - name: left alone, they kill nothing
    when: {kubelets: left-alone}
    for: 20s
    expect: {web.killed: 0, web.running: 2, ingress.errors: 0}
  - name: the snapshot is restored
    heal: etcd is empty
    within: 120s
    expect: {ingress.errors: 0, get.errors: 0, web.running: 2, web.ready: 2}
