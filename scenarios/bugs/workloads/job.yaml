# A Job that outlasts any scenario.
apiVersion: batch/v1
kind: Job
metadata: {name: batch}
spec:
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers: [{name: idle, image: unkind.local/tools:1, command: [sleep, "3600"]}]
