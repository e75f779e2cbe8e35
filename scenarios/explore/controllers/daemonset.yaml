# yaml-language-server: $schema=../../schema.json
version: 1
about: The DaemonSet controller, through a rollout.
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
              kind: DaemonSet
              metadata: {name: work}
              spec:
                selector: {matchLabels: {app: work}}
                template:
                  metadata: {labels: {app: work}}
                  spec:
                    terminationGracePeriodSeconds: 1
                    containers: [{name: work, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
    - {name: roll, do: {kubectl: set env daemonset/work ROUND=2}}
    - {name: delete, do: {kubectl: delete daemonset work}}
    - {name: create again, do: *create}
