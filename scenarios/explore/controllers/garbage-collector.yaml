# yaml-language-server: $schema=../../schema.json
version: 1
about: The garbage collector, with a pod that is orphaned, adopted and then deleted in the foreground.
tags: [explore]
include: common.yaml
explore:
  client: {component: kube-controller-manager}
  settle: 3s
  within: 30s
  steps:
    - name: create
      do: &create
        apply:
          objects:
            - apiVersion: apps/v1
              kind: ReplicaSet
              metadata: {name: work}
              spec:
                replicas: 1
                selector: {matchLabels: {app: work}}
                template:
                  metadata: {labels: {app: work}}
                  spec:
                    terminationGracePeriodSeconds: 1
                    containers: [{name: work, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
    - {name: orphan, do: {kubectl: delete replicaset work --cascade=orphan --wait=false}}
    - {name: adopt, do: *create}
    - {name: delete, do: {kubectl: delete replicaset work --cascade=foreground --wait=false}}
