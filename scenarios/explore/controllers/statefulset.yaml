# yaml-language-server: $schema=../../schema.json
version: 1
about: The StatefulSet controller, with claims that are to go with their pods.
tags: [explore]
include: common.yaml
explore:
  client: {component: kube-controller-manager}
  settle: 3s
  within: 30s
  steps:
    - name: create
      do:
        apply:
          objects:
            - apiVersion: apps/v1
              kind: StatefulSet
              metadata: {name: work}
              spec:
                replicas: 2
                selector: {matchLabels: {app: work}}
                persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}
                volumeClaimTemplates:
                  - metadata: {name: data}
                    spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 16Mi}}}
                template:
                  metadata: {labels: {app: work}}
                  spec:
                    terminationGracePeriodSeconds: 1
                    containers: [{name: work, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
    - {name: scale down, do: {kubectl: scale statefulset work --replicas 1}}
    - {name: scale up, do: {kubectl: scale statefulset work --replicas 2}}
    - {name: delete, do: {kubectl: delete statefulset work}}
