apiVersion: v1
kind: Pod
metadata: {name: site, labels: {app: site}}
spec:
  containers:
    - name: site
      image: unkind.local/tools:1
      command: [httpd, -f, -p, "8080", -h, /site]
      resources: {requests: {cpu: 200m}}
      volumeMounts: [{name: site, mountPath: /site}]
  volumes: [{name: site, hostPath: {path: /run/site}}]
