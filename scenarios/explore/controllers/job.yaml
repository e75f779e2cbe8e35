# yaml-language-server: $schema=../../schema.json
version: 1
about: The Job controller, with a Job that must run exactly once.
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
            - apiVersion: batch/v1
              kind: Job
              metadata: {name: work}
              spec:
                backoffLimit: 0
                template:
                  metadata: {labels: {app: work}}
                  spec:
                    terminationGracePeriodSeconds: 1
                    restartPolicy: Never
                    containers: [{name: work, image: "unkind.local/tools:1", command: ["true"]}]
    - {name: delete, do: {kubectl: delete job work}}
    - {name: create again, do: *create}
