version: 1
about: Faults of the network hit the packets between pods once, on one node or across two, and no others.
params: {network: routed, manifests: ../fixtures/pods/callers.yaml}
cluster: {workers: 2, zones: [a, b], network: $network}
setup:
  - apply: $manifests
probes:
  near: {http: {service: near, from: {pod: app=caller}}}
  far: {http: {service: far, from: {pod: app=caller}}}
  big: {http: {service: far, path: /big, from: {pod: app=caller}}, every: 150ms}
  kept: {tcp: {service: far, keep-alive: true, from: {pod: app=caller}}}
  api: {tcp: {service: kubernetes, from: {pod: app=caller}}}
  other: {http: {service: near, from: {pod: app=bystander}}}
  outside: {http: {service: far, from: control-plane}}
  servers: {pods: "app in (near,far)"}
steps:
  - name: cut
    do: {partition: {pods: app=caller, from: [{service: near}, {pods: app=far}]}}
    within: 5s
    for: 2s
    expect: &cut {near.timeout: 100%, far.timeout: 100%, kept.errors: 100%, api.errors: 0, other.errors: 0, outside.errors: 0}
  - name: no request reaches a new server
    do: {delete: {object: pods, selector: "app in (near,far)"}}
    for: 8s
    expect: {near.ok: 0, far.ok: 0, servers.killed: 2}
  - {name: nor does one from a new caller, do: {rollout: deployment/caller}, within: 5s, for: 6s, expect: *cut}
  - name: whole
    heal: cut
    within: 5s
    for: 3s
    expect: &whole {near.errors: 0, far.errors: 0, kept.errors: 0, kept.left: false, api.errors: 0, near.p50: ..50ms, far.p50: ..50ms, big.errors: 0}
  - name: slow
    do: {delay: {pods: app=caller, by: 100ms, port: 80}}
    within: 3s
    for: 2s
    # A request is two packets in turn. The servers listen on 8080, behind port 80 of their Services.
    expect: {near.p50: 190ms..280ms, far.p50: 190ms..280ms, api.p50: ..50ms, other.p50: ..50ms}
  - name: narrow
    heal: slow
    do: {bandwidth: {pods: app=far, peers: {pods: app=caller}, rate: 50Ki}}
    within: 4s
    for: 3s
    expect: {big.timeout: 100%, near.errors: 0, outside.errors: 0}
  - name: no API
    heal: narrow
    do: {partition: {pods: app=caller, from: {service: kubernetes}, mode: reject}}
    within: 8s
    for: 2s
    expect: {api.refused: 100%, near.errors: 0, far.errors: 0}
  - {name: the API is down, heal: no API, do: {stop: kube-apiserver}}
  - name: lossy
    do:
      - loss: {pods: app=caller, peers: {service: near}, share: 100%, direction: in}
      - partition: {node: {labelled: topology.kubernetes.io/zone=b}, from: {pods: app=caller}}
    within: 3s
    for: 2s
    expect: {near.timeout: 100%, far.timeout: 100%, other.errors: 0, outside.errors: 0}
  - {name: a node is frozen, do: {freeze: {labelled: topology.kubernetes.io/zone=b}}}
  - {heal: lossy, within: 3s, for: 2s, expect: {near.errors: 0}}
  - {heal: [a node is frozen, the API is down], within: 40s, for: 3s, expect: *whole}
