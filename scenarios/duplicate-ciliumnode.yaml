# yaml-language-server: $schema=schema.json
version: 1
about: >
  A stale CiliumNode shares its CiliumInternalIP with the live control plane. Its name sorts first, so
  the other nodes tunnel their replies to a dead address, and the API server's calls to a webhook time
  out. Restarting the webhook or Cilium does not help; deleting the object does. In the control the
  stale name sorts last. With the `packages` source, Cilium is a model.
tags: [incident, network, cilium]
params: {stale: a-long-gone-master}
controls: [{stale: z-long-gone-master}]
cluster: {base: external-etcd, network: cilium, ingress-node: worker}
setup:
  - addon: ingress
  - addon: webhook
  - apply: [workloads/web.yaml, workloads/sidecar.yaml]
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  pod-to-webhook: {tcp: {service: webhook, namespace: webhook, from: {pod: app=web}}, every: 200ms}
  web: {pods: app=web}
  plain: {pods: app=plain}
  injected: {pods: injected=true}
  failed-create: {events: {reason: FailedCreate, message: failed calling webhook.*(deadline exceeded|imeout)}}
  addresses: {object: {get: ciliumnodes, field: ".spec.addresses[?(@.type=='CiliumInternalIP')].ip"}}
always: {ingress.errors: 0, web.killed: 0, web.restarted: 0}
steps:
  - name: stale
    do:
      clone:
        object: ciliumnode/control-plane
        name: $stale
        set:
          ".spec.addresses[?(@.type=='InternalIP')].ip": 10.244.250.1
          .spec.ipam.podCIDRs: [10.244.251.0/24]
    within: 5s
    for: 2s
    expect: {addresses.duplicates: 1}
  - {name: scale up, do: {kubectl: "scale deployment/plain deployment/sidecar --replicas=2"}}
  - name: only pods that need the webhook fail
    when: &wins {stale: a-long-gone-master}
    within: 20s
    expect: {failed-create.seen: 1.., injected.running: 1, plain.running: 2, pod-to-webhook.errors: 0}
  - name: restarting the webhook and Cilium does not help
    when: *wins
    do:
      - restart: {pods: app=webhook}
      - restart: {pods: k8s-app=cilium}
    within: 20s
    for: 10s
    expect: {failed-create.seen: 1.., injected.running: 1, pod-to-webhook.errors: 0}
  - name: the live node wins, and all pods start
    when: {stale: z-long-gone-master}
    within: 20s
    expect: {failed-create.seen: 0, injected.running: 2, plain.running: 2, pod-to-webhook.errors: 0}
  - name: the stale object is deleted
    heal: stale
    within: 90s
    expect: {addresses.duplicates: 0, injected.running: 2}
