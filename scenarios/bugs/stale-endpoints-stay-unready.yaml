# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A pod is unready for a moment while the endpoints controller's view of Endpoints lags. When the pod is ready again, the
  controller compares it with the old Endpoints, sees nothing to do, and never looks again.
  https://github.com/kubernetes/kubernetes/issues/124547
tags: [bug, controllers]
matrix: {kubernetes: [1.29.4, 1.30.3]}
setup:
  - apply: workloads/flapping-pod.yaml
probes:
  pod: {pods: app=site}
  listed: {object: {get: endpoints/site, field: ".subsets[*].addresses[*].targetRef.name"}}
steps:
  - {name: the pod is listed, within: 20s, for: 2s, expect: {listed.value: site}}
  - name: the controller's view lags
    do: {api-fault: {client: {component: kube-controller-manager}, resource: endpoints, stall-watches: true}}
  - name: the pod turns unready
    do: {exec: {pods: app=site, run: touch /tmp/unready}}
    within: 15s
    for: 1s
    expect: {pod.ready: 0, listed.value: ""}
  - name: the pod is ready again
    do: {exec: {pods: app=site, run: rm /tmp/unready}}
    within: 15s
    for: 1s
    expect: {pod.ready: 1}
  - {name: the view catches up, heal: the controller's view lags, for: 8s}
  - name: whether the pod is listed
    for: 10s
    expect: {pod.ready: 1, listed.value: site}
    broken:
      versions: {kubernetes: ["<1.28.12", ">=1.29.0, <1.29.7", ">=1.30.0, <1.30.3"]}
      expect: {pod.ready: 1, listed.value: ""}
