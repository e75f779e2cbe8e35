# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A DaemonSet and a Deployment are created and updated while their controllers' views of their histories lag. Each
  controller numbers a revision as one more than the highest in its cache, so both give the second revision the number 1.
  The Deployment's is renumbered when the view catches up, and keeps a false `revision-history`. The DaemonSet's stays 1
  until something else wakes its controller, because `addHistory` does not queue the owner of a new ControllerRevision.
  Until then `kubectl rollout history` shows one revision. Queueing the owner there should mend it. In the control the
  first revisions are seen before the lag. Found by `explore`.
tags: [bug, controllers]
params: {lag: early}
controls: [{lag: late}]
probes:
  daemon: {object: {get: controllerrevisions, field: .revision}}
  history:
    object: {get: replicasets, field: ".metadata.annotations['deployment.kubernetes.io/revision-history']"}
    may-be-empty: true
  updated: {object: {get: daemonset/agent, field: .status.observedGeneration}}
steps:
  - name: the views lag from the start
    when: {lag: early}
    do: &lag
      - api-fault: {client: &manager {component: kube-controller-manager}, resource: controllerrevisions, stall-watches: true}
      - api-fault: {client: *manager, resource: replicasets, stall-watches: true}
  - name: both are created
    do:
      apply:
        objects:
          - apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: agent, labels: {tier: shop}}
            spec:
              selector: {matchLabels: {app: agent}}
              template:
                metadata: {labels: {app: agent}}
                spec: &pod
                  terminationGracePeriodSeconds: 1
                  containers: [{name: idle, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: web, labels: {tier: shop}}
            spec:
              selector: {matchLabels: {app: web}}
              template: {metadata: {labels: {app: web}}, spec: *pod}
    within: 10s
    expect: {daemon.value: 1}
  - {name: the views lag from now on, when: {lag: late}, do: *lag}
  - name: both are updated
    do: {kubectl: "set env daemonset,deployment --selector tier=shop ROUND=2"}
    within: 10s
    for: 10s
    expect: {updated.value: 2, daemon.count: 2}
  - {name: the views catch up, heal: [the views lag from the start, the views lag from now on], for: 3s}
  - name: whether the revisions are told apart
    for: 10s
    expect: {daemon.value: "1,2", history.value: ""}
    broken:
      versions: {lag: early}
      expect: {daemon.value: "1,1", history.value: 1}
