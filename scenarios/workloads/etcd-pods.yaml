# Three etcd pods behind two Services. They run the etcd that unkind mounts on every node.
apiVersion: v1
kind: Service
metadata: {name: store}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: store}
  ports: [{port: 2380}]
---
apiVersion: v1
kind: Service
metadata: {name: store-client}
spec:
  selector: {app: store}
  ports: [{port: 2379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
        - name: etcd
          image: unkind.local/tools:1
          env:
            - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: DOMAIN, value: store.default.svc.cluster.local}
          command:
            - /etcd/etcd
            - --name=$(NAME)
            - --data-dir=/data/etcd
            - --unsafe-no-fsync
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://$(NAME).$(DOMAIN):2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --initial-advertise-peer-urls=https://$(NAME).$(DOMAIN):2380
            - --initial-cluster=store-0=https://store-0.$(DOMAIN):2380,store-1=https://store-1.$(DOMAIN):2380,store-2=https://store-2.$(DOMAIN):2380
            - --peer-client-cert-auth
            - --peer-cert-file=/tls/tls.crt
            - --peer-key-file=/tls/tls.key
            - --peer-trusted-ca-file=/tls/ca.crt
          resources: {requests: {cpu: 100m}}
          startupProbe: {httpGet: {port: 2379, path: /health}, periodSeconds: 1, failureThreshold: 300}
          volumeMounts:
            - {name: programs, mountPath: /etcd, readOnly: true}
            - {name: tls, mountPath: /tls}
            - {name: data, mountPath: /data}
      volumes:
        - {name: programs, hostPath: {path: /opt/unkind-etcd}}
        - {name: tls, secret: {secretName: peer}}
        - {name: data, emptyDir: {}}
