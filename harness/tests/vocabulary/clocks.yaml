version: 1
about: A moved clock reaches running Go programs, later processes and replacements, and nobody else.
setup:
  - apply: ../fixtures/pods/clocks.yaml
probes:
  # The kernel stamps a new file with the true time, so these print by how many hours the pod's clock is off.
  moved: {command: {pod: app=moved, run: &hours "sh -c ': >/tmp/$$; echo $(( ($(date +%s) - $(stat -c %Y /tmp/$$) + 360000 + 1800) / 3600 - 100 ))'"}}
  born: {logs: {pods: app=moved, matching: born 5 hours ahead}}
  beside: {command: {pod: app=beside, run: *hours}}
  node: {command: {node: control-plane, run: *hours}}
  api: {api: {get: namespace/default}, every: 100ms}
  kubelet: {logs: {component: kubelet, matching: "certificate.* expired"}}
always: {beside.output: 0, node.output: 0}
steps:
  - {name: ahead, do: {clock: {pods: app=moved, by: 5h}}, within: 5s, for: 1s, expect: {moved.output: 5}}
  - {do: {kill: {pods: app=moved}}, within: 30s, for: 1s, expect: {born.lines: 1, moved.output: 5}}
  - {do: {delete: {object: pods, selector: app=moved}}, within: 30s, for: 1s, expect: {born.lines: 1, moved.output: 5}}
  - {name: behind, do: {clock: {pods: app=moved, by: -2h}}, within: 5s, for: 1s, expect: {moved.output: -2}}
  - {name: paused, do: {pause: {pods: app=moved}}, for: 1s}
  - {heal: [paused, behind], within: 5s, for: 1s, expect: {moved.output: 5}}
  - {heal: ahead, within: 5s, for: 1s, expect: {moved.output: 0}}
  - {name: expired, do: {clock: {component: kube-apiserver, by: 800d}}, within: 5s, for: 2s, expect: {api.401: 100%}}
  - {heal: expired, within: 10s, for: 2s, expect: {api.errors: 0}}
  - {name: late kubelet, do: {clock: {component: kubelet, by: 800d}}, for: 1s}
  - {do: {restart: kubelet}, within: 20s, for: 1s, expect: {kubelet.lines: 1..}}
