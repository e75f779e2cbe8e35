# Two web servers that exit at once on SIGTERM. They run on the control plane, so that a fault between
# it and the worker hits the ingress and spares their kubelet.
apiVersion: apps/v1
kind: Deployment
metadata: {name: backend}
spec:
  replicas: 2
  selector: {matchLabels: {app: backend}}
  template:
    metadata: {labels: {app: backend}}
    spec:
      nodeName: control-plane
      terminationGracePeriodSeconds: 10
      containers:
        - name: backend
          image: unkind.local/tools:1
          command:
            - sh
            - -c
            - |
              mkdir -p /site /tmp
              echo ok >/site/index.html
              echo 0 >/tmp/pre-stop-seconds
              trap 'exit 0' TERM
              httpd -f -p 8080 -h /site &
              wait
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          # No sleep unless a scenario writes another number, which takes no rollout.
          lifecycle: {preStop: {exec: {command: [sh, -c, "sleep $(cat /tmp/pre-stop-seconds)"]}}}
---
apiVersion: v1
kind: Service
metadata: {name: backend}
spec:
  selector: {app: backend}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: backend}
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: backend, port: {number: 80}}}}
