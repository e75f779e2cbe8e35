# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A Deployment is deleted and made again under its name while the controller manager's watch of Deployments is broken, so
  that it must list. The old Deployment's ReplicaSet and pod are then not collected, and run beside the new ones until
  the controller manager restarts. An informer keys objects by name, and reports the replacement as one update whose uid
  has changed. The garbage collector's graph keys them by uid: `processGraphChanges` adds a node for the new uid, and
  never hears that the old one has gone. Treating such an update as a deletion and an addition should mend it. In the
  control the same events only arrive late. Found by `explore`, with Jobs.
tags: [bug, controllers]
params: {lost: true, late: false}
controls: [{lost: false, late: true}]
setup:
  - kubectl: "create deployment web --image unkind.local/tools:1 -- sleep 600"
probes:
  sets: {object: {get: replicasets}}
  web: {pods: app=web}
steps:
  - {name: one pod runs, within: 30s, for: 1s, expect: {sets.count: 1, web.ready: 1}}
  - name: the watch is silent
    do:
      api-fault:
        client: {component: kube-controller-manager}
        resource: deployments
        skip-events: $lost
        stall-watches: $late
  - {name: the Deployment is deleted, do: {kubectl: delete deployment web}}
  - {name: another takes its name, do: {kubectl: "create deployment web --image unkind.local/tools:1 -- sleep 700"}}
  - {name: the controllers catch up, heal: the watch is silent, for: 10s}
  - name: whether the old ReplicaSet is gone
    for: 30s
    expect: {sets.count: 1}
    broken:
      versions: {lost: true}
      expect: {sets.count: 2, web.ready: 2}
  - {name: the controller manager restarts, do: {restart: kube-controller-manager}}
  - {name: it is gone now, within: 60s, for: 1s, expect: {sets.count: 1}}
