version: 1
about: A claim is a disk of its size that follows its pod, each of its faults shows in the pod, and a node's life goes on around it.
cluster: {workers: 2, zones: [a]}
setup:
  - apply: ../../../scenarios/workloads/files-on-claim.yaml
probes:
  sync: {command: {pod: app=files, run: "sh -c 'echo $$ >/data/$$ && sync /data/$$ && rm /data/$$'"}, every: 250ms, timeout: 2s}
  free-blocks: {command: {pod: app=files, run: stat -f -c %a /data}, every: 500ms}
  kept: {command: {pod: app=files, run: "sh -c 'echo $(cat /data/synced /data/unsynced /data/end)'"}, every: 500ms}
  zone: {object: {get: persistentvolumes, field: ".spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0]"}}
  attached: {object: {get: volumeattachments, field: .spec.nodeName}}
  mark: {command: {node: worker-2, run: test -e /var/mark}, baseline: false}
steps:
  - {do: {exec: {pods: app=files, run: "sh -c 'test $(stat -c %g /data) = 2000'"}}, within: 5s, for: 1s,
     expect: {free-blocks.output: &most-of-64Mi 13000..16384, zone.value: a, attached.value: worker}}
  - {name: slow, do: {disk: {pods: app=files, delay: 150ms}}, within: 3s, expect: {sync.p50: 400ms..}}
  - {name: stalled, do: {disk: {pods: app=files, stall: true}}, within: 3s, expect: {sync.timeout: 100%}}
  - {heal: stalled, within: 15s, expect: {sync.p50: 400ms.., sync.ok: 1..}}
  - {heal: slow, within: 10s, expect: {sync.errors: 0}}
  - {name: full, do: {fill: {pods: app=files}}, within: 5s, for: 1s, expect: {free-blocks.output: ..16}}
  - {heal: full, within: 10s, expect: {free-blocks.output: *most-of-64Mi, sync.errors: 0}}
  - {name: failing, do: {disk: {pods: app=files, fail: true}}, within: 5s, expect: {sync.errors: 100%}}
  - {heal: failing, for: 1s}

  - {do: {kubectl: cordon worker}, for: 1s}
  - {do: {delete: {object: pods, selector: app=files}}, within: 60s, expect: {attached.value: worker-2, sync.errors: 0}}
  - {do: {exec: {pods: app=files, run: "sh -c 'cd /data; echo synced >synced; sync synced .; echo unsynced >unsynced'"}}, for: 1s}
  - {do: {exec: {node: worker-2, run: touch /var/mark}}, within: 5s, expect: {mark.errors: 0, kept.output: synced unsynced}}
  - {do: {node-replace: worker-2}, within: 90s, expect: {mark.errors: 100%, kept.output: synced, sync.errors: 0}}
  - {name: down, do: {shutdown: worker-2}, for: 1s}
  - {heal: down, within: 90s, expect: {kept.output: synced orderly, sync.errors: 0}}
