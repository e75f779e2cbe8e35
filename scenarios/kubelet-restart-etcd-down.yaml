# yaml-language-server: $schema=schema.json
version: 1
about: >
  Packets to etcd are dropped, and the kubelets are restarted one by one. The story says that
  containers restart and the ingress answers 503. Here every hop keeps answering and no container
  restarts. Mount errors do appear, after some 95s, because no pod's token can be issued. Only in
  some runs do they name a ConfigMap too, as the story's do. In the first control etcd stays up, and the
  mount errors go with it. The second has a DNS cache on each node, as the story does, and kube-proxy's nftables mode.
tags: [incident, etcd, kubelet]
params: {etcd-packets: dropped, kube-proxy: iptables, dns: direct}
controls: [{etcd-packets: delivered}, {kube-proxy: nftables, dns: cached}]
cluster: {base: external-etcd, kube-proxy: $kube-proxy}
setup:
  - addon: ingress
  - addon: edge
  - apply: workloads/web.yaml
probes:
  edge: {http: {edge: /}, timeout: 3s}
  ingress: {http: {ingress: /}, timeout: 3s}
  service: {http: {service: web}, timeout: 3s}
  pod: {http: {pod: app=web, port: 8080}, timeout: 3s}
  dns: {dns: web, timeout: 3s}
  api: {api: {get: configmap/site}}
  web: {pods: app=web}
  mounts: {logs: {component: kubelet, node: workers, matching: MountVolume.SetUp failed.*failed to fetch token}}
always:
  edge.errors: 0
  ingress.errors: 0
  ingress.503: 0
  service.errors: 0
  pod.errors: 0
  dns.errors: 0
  web.killed: 0
  web.restarted: 0
steps:
  - {name: each node gets a DNS cache, when: {dns: cached}, do: {addon: node-local-dns}}
  - name: etcd is unreachable
    when: {etcd-packets: dropped}
    do: {partition: {node: control-plane, from: etcd}}
    within: 5s
    for: 3s
    expect: {api.errors: 100%}
  - name: the kubelets restart and cannot mount
    when: {etcd-packets: dropped}
    do: &restart {restart: {component: kubelet, node: workers, every: 10s}}
    within: 150s
    expect: {mounts.lines: 1.., web.running: 2}
  - name: the kubelets restart and mount
    when: {etcd-packets: delivered}
    do: *restart
    for: 110s
    expect: {mounts.lines: 0, web.running: 2}
  - name: recovery
    heal: etcd is unreachable
    within: 90s
    expect: {api.errors: 0, web.ready: 2}
