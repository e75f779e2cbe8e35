# yaml-language-server: $schema=../schema.json
version: 1
about: >
  Two pods have a sidecar that listens on the same host port. The scheduler counts only the ports of main containers,
  so it puts both on one node, where the second sidecar crashes. https://github.com/kubernetes/kubernetes/issues/132037
tags: [bug, scheduler]
# Sidecars are on by default from 1.29, so earlier releases cannot run this.
matrix: {kubernetes: [1.33.4, 1.34.3]}
setup:
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: first, labels: {app: agent}}
          spec: &agent
            hostNetwork: true
            terminationGracePeriodSeconds: 1
            initContainers:
              - name: exporter
                image: unkind.local/tools:1
                restartPolicy: Always
                command: [httpd, -f, -p, "9180", -h, /tmp]
                ports: [{containerPort: 9180, hostPort: 9180}]
            containers: [{name: main, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
probes:
  placed: {object: {get: pod/second, field: ".status.conditions[?(@.type=='PodScheduled')].status"}}
  held: {events: {reason: FailedScheduling, object: Pod/second, message: free ports}}
  clash: {logs: {pods: app=agent, matching: Address already in use}}
steps:
  - name: a second pod wants the port
    do:
      plant:
        objects: [{apiVersion: v1, kind: Pod, metadata: {name: second, labels: {app: agent}}, spec: *agent}]
    within: 25s
    expect: {placed.value: False, held.seen: 1.., clash.lines: 0}
    broken:
      versions: {kubernetes: ">=1.29.0, <1.33.6"}
      expect: {placed.value: True, held.seen: 0, clash.lines: 1..}
