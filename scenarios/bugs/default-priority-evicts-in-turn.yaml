# yaml-language-server: $schema=../schema.json
version: 1
about: >
  After Grafana's outage of July 2019: a default priority class is added, and the pods that already run stay at
  priority 0. A new pod finds no room and preempts one of them. Its replacement gets the default and preempts
  the next, until all have been killed. Here three slots on one node stand in for a full cluster. In the control the
  old pods were given a high class beforehand.
  https://grafana.com/blog/2019/07/24/how-a-production-outage-was-caused-using-kubernetes-pod-priorities/
tags: [bug, post-mortem, scheduler]
params: {class: ""}
controls: [{class: high}]
setup:
  - kubectl: >
      patch node control-plane --subresource status --type merge --patch
      '{"status": {"capacity": {"shop.example/slot": "3"}, "allocatable": {"shop.example/slot": "3"}}}'
  - apply: {objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}]}
  - apply:
      objects:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: ingester}
          spec:
            replicas: 3
            selector: {matchLabels: {app: ingester}}
            template:
              metadata: {labels: {app: ingester}}
              spec:
                priorityClassName: $class
                terminationGracePeriodSeconds: 1
                containers: &one-slot
                  - name: ingester
                    image: unkind.local/tools:1
                    command: [sleep, "3600"]
                    resources: {limits: {shop.example/slot: 1}}
probes:
  ingesters: {pods: app=ingester}
  priorities: {object: {get: pods, selector: app=ingester, field: .spec.priority}}
  preempted: {events: {reason: Preempted, object: Pod/ingester}}
  no-room: {events: {reason: FailedScheduling, object: Pod/newcomer}}
steps:
  - name: a default class
    do:
      plant:
        objects:
          - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: medium}, value: 100, globalDefault: true}
    for: 2s
    expect: {ingesters.killed: 0}
  - name: one new pod
    do:
      apply:
        objects: [{apiVersion: v1, kind: Pod, metadata: {name: newcomer}, spec: {containers: *one-slot}}]
    within: 30s
    for: 8s
    expect: {no-room.seen: 1.., ingesters.ready: 3, ingesters.killed: 0, preempted.seen: 0}
    broken:
      versions: {class: ""}
      expect: {ingesters.killed: 3.., preempted.seen: 3.., priorities.value: "100,100,100"}
