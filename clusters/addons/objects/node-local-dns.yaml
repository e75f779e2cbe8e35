# The cluster's own CoreDNS, as a cache on each node. Its times and its use of TCP are those of NodeLocal DNSCache.
apiVersion: v1
kind: Service
metadata: {name: kube-dns-upstream}
spec:
  clusterIP: 10.96.0.11
  selector: {k8s-app: kube-dns}
  ports: [{name: dns-tcp, port: 53}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: node-local-dns}
data:
  Corefile: |
    .:53 {
        errors
        bind {$NODE_IP}
        cache {
            success 9984 30
            denial 9984 5
        }
        forward . 10.96.0.11 {
            force_tcp
        }
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns}
spec:
  selector: {matchLabels: {k8s-app: node-local-dns}}
  template:
    metadata: {labels: {k8s-app: node-local-dns}}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: divert
          image: unkind.local/tools:1
          command: [/opt/unkind/agent, '"divert-dns"']
          env: [{name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          startupProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1, failureThreshold: 120}
          volumeMounts: [{name: agent, mountPath: /opt/unkind, readOnly: true}]
        - name: node-cache
          image: $coredns
          args: [-conf, /etc/coredns/Corefile]
          env: [{name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          resources: {requests: {cpu: 100m}}
          startupProbe: {tcpSocket: {port: 53}, periodSeconds: 1, failureThreshold: 120}
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
      volumes:
        - {name: agent, hostPath: {path: /opt/unkind}}
        - {name: config, configMap: {name: node-local-dns}}
