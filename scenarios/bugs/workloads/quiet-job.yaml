# Its pod is never ready, so the Job's status does not change between the pod's start and its end.
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: work, image: "unkind.local/tools:1", command: [sleep, "10"], readinessProbe: {tcpSocket: {port: 1}}}
