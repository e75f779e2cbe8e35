# yaml-language-server: $schema=../../schema.json
version: 1
about: The Deployment and ReplicaSet controllers, through a rollout.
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
              kind: Deployment
              metadata: {name: work}
              spec:
                replicas: 1
                selector: {matchLabels: {app: work}}
                template:
                  metadata: {labels: {app: work}}
                  spec:
                    terminationGracePeriodSeconds: 1
                    containers: [{name: work, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
    - {name: roll, do: {kubectl: set env deployment/work ROUND=2}}
    - {name: delete, do: {kubectl: delete deployment work}}
    - {name: create again, do: *create}
