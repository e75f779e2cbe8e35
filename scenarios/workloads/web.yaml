# Two web servers, on different nodes where there are several, serving a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data: {index.html: "ok\n"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      # Otherwise both could land on whichever node is ready first.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
      # Tainted control planes carry this label, and must not count as places to spread over.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: node.kubernetes.io/exclude-from-external-load-balancers, operator: DoesNotExist}]
      containers:
        - name: web
          image: unkind.local/tools:1
          command: [httpd, -f, -p, "8080", -h, /site]
          # Without a request, a busy machine starves the pod and its answers time out.
          resources: {requests: {cpu: 200m}}
          volumeMounts: [{name: site, mountPath: /site}]
      volumes: [{name: site, configMap: {name: site}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
