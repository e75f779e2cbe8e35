# A StatefulSet that asks to keep fewer than no old revisions.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: negative}
spec:
  revisionHistoryLimit: -1
  replicas: 1
  serviceName: negative
  selector: {matchLabels: {app: negative}}
  template:
    metadata: {labels: {app: negative}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: idle, image: unkind.local/tools:1, command: [sleep, "3600"]}]
