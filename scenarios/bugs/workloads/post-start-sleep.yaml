# A pod with the `sleep` action in postStart, and no preStop.
apiVersion: v1
kind: Pod
metadata: {name: sleeper}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: idle
      image: unkind.local/tools:1
      command: [sleep, "3600"]
      lifecycle: {postStart: {sleep: {seconds: 1}}}
