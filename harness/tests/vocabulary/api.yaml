version: 1
about: Each `api-fault` hits one client's calls, in JSON over HTTP/1 and in protobuf over HTTP/2, and nobody else's.
setup:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: orders}, data: {MENDED: "yes"}}]}
  - apply: ../../../scenarios/workloads/order-controller.yaml
  - kubectl: create deployment web --image unkind.local/tools:1 --replicas 0 -- sleep 600
probes:
  own: {api: {get: configmap/orders}}
  made: {calls: {client: {pods: app=orders}, verbs: create, resource: configmaps}}
  lists: {calls: {client: {component: kube-controller-manager}, verbs: [list, watch], resource: deployments}}
  binds: {calls: {client: {component: kube-scheduler}, resource: pods/binding}}
  kubelet: {calls: {client: {component: kubelet}, resource: pods/status}}
  parts: {object: {get: configmaps, selector: order}}
  sets: {object: {get: replicasets, field: .spec.replicas}}
  placed: {object: {get: pods, selector: app=web, field: .spec.nodeName}}
  web: {pods: app=web}
  controller: {pods: app=orders}
  all: {state: all}
always: {own.errors: 0}
steps:
  - {name: refusing, do: {api-fault: {client: &orders {pods: app=orders}, verbs: create, name: a-key, status: 500}}}
  - name: the third part never arrives
    do: {apply: {objects: [{apiVersion: shop.example/v1, kind: Order, metadata: {name: a}}]}}
    within: 10s
    for: 1s
    expect: {parts.count: 2, made.hit: 2..}
  - {heal: refusing, within: 5s, for: 1s, expect: {parts.count: 3, made.seen: 1..}}
  - do:
      - api-fault: {client: *orders, verbs: create, name: b-receipt, lose-reply: true, nth: 1}
      - api-fault: {client: *orders, verbs: create, name: b-key, crash-client: true}
  - name: the server acts, though the client never hears
    do: {apply: {objects: [{apiVersion: shop.example/v1, kind: Order, metadata: {name: b}}]}}
    within: 10s
    for: 2s
    expect: {parts.count: 6, made.seen: 4, made.hit: 2, controller.restarted: 1}
  - {name: stalled, do: {api-fault: {client: &manager {component: kube-controller-manager}, resource: deployments, stall-watches: true}}}
  - {do: {kubectl: scale deployment web --replicas 1}, for: 2s, expect: {sets.value: 0, web.running: 0}}
  - {name: slow, do: {api-fault: {client: {component: kube-scheduler}, resource: pods/binding, delay: 7s}}}
  - name: what was held arrives on the same watch
    heal: stalled
    within: 4s
    for: 2s
    expect: {sets.value: 1, placed.count: 1, placed.value: "", lists.seen: 0}
  - {within: 20s, for: 1s, expect: {web.ready: 1, binds.hit: 1, kubelet.seen: 1..}}
  - {name: skipping, heal: slow, do: {api-fault: {client: *manager, resource: deployments, skip-events: true}}}
  - {do: {kubectl: scale deployment web --replicas 0}, for: 1s, expect: {sets.value: 1}}
  - {do: {kubectl: scale deployment web --replicas 2}, for: 1s, expect: {sets.value: 1}}
  - name: the client lists, and never sees what came between
    heal: skipping
    within: 20s
    for: 1s
    expect: {sets.value: 2, sets.changes: 1, lists.seen: 1.., web.killed: 0}
  - {within: 20s, for: 1s, expect: {web.ready: 2, all.changing: 0}}
