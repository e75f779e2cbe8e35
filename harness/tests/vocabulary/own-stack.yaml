version: 1
about: Faults and probes work on a pod network, a kube-proxy, a DNS cache and an ingress controller that are not the usual ones.
cluster: {workers: 2, network: none, kube-proxy: nftables, ingress-node: worker}
setup:
  - apply: ../fixtures/pods/own-network.yaml
  - addon: node-local-dns
  - apply:
      path: ../fixtures/pods/callers.yaml
      objects:
        - apiVersion: v1
          kind: Service
          metadata: {name: gate}
          spec: {type: NodePort, selector: {app: far}, ports: [{port: 80, targetPort: 8080}]}
        - apiVersion: v1
          kind: Service
          metadata: {name: either}
          spec: {selector: {role: server}, ports: [{port: 80, targetPort: 8080}]}
  - kubectl: label pods --selector "app in (near,far)" role=server
probes:
  gate: {http: {ingress: /, controller: gate}}
  inner-gate: {http: {ingress: /, controller: near}}
  near: {http: {service: near, from: {pod: app=caller}}}
  far: {http: {service: far, from: {pod: app=caller}}}
  either: {http: {service: either, from: {pod: app=caller}}}
  api: {tcp: {service: kubernetes, from: {pod: app=caller}}}
  name: {dns: {name: near, from: {pod: app=caller}}}
steps:
  - {name: the mode is in force, do: {exec: {node: worker, run: nft list chain ip kube-proxy services}}}
  - name: two nodes
    do: {partition: {node: worker, from: worker-2}}
    within: 3s
    for: 2s
    expect: {far.timeout: 100%, gate.timeout: 100%, near.errors: 0, inner-gate.errors: 0}
  - name: a pod and two machines
    heal: two nodes
    do: {partition: {pods: app=caller, from: [worker-2, control-plane]}}
    within: 3s
    for: 5s
    expect: {far.timeout: 100%, api.timeout: 100%, either.timeout: 20%..80%, near.errors: 0, gate.errors: 0}
  - name: silence
    heal: a pod and two machines
    do: {partition: {pods: app=caller, port: 53}}
    within: 3s
    for: 2s
    expect: {name.timeout: 100%, far.errors: 0, api.errors: 0}
  - name: a lie comes before the cache
    heal: silence
    do: {dns: {name: near, answer: 10.96.0.99}}
    within: 3s
    for: 2s
    expect: {name.wrong: 100%}
  - {heal: a lie comes before the cache, within: 3s, for: 2s, expect: {name.errors: 0}}
  - name: no cache
    do: {pause: {pods: k8s-app=node-local-dns}}
    within: 3s
    for: 2s
    expect: {name.timeout: 100%}
  - {heal: no cache}
  - name: CoreDNS answers again
    do: {kubectl: delete daemonset node-local-dns --namespace kube-system --cascade=foreground}
    within: 5s
    for: 2s
    expect: {name.errors: 0}
