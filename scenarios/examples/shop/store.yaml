# Three etcd pods, one in each zone. A sidecar labels each `role=leader` or `role=follower`, as an operator would.
# Both programs are those that unkind mounts on every node.
apiVersion: v1
kind: ServiceAccount
metadata: {name: store}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: store}
rules: [{apiGroups: [""], resources: [pods], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: store}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: store}
subjects: [{kind: ServiceAccount, name: store}]
---
apiVersion: v1
kind: Service
metadata: {name: store}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: store}, ports: [{port: 2379}]}
---
apiVersion: v1
kind: Service
metadata: {name: leader}
spec: {selector: {app: store, role: leader}, ports: [{port: 2379}]}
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
      serviceAccountName: store
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: store}}}
      containers:
        - name: etcd
          image: unkind.local/tools:1
          env: [{name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          command:
            - /etcd/etcd
            - --name=$(NAME)
            - --data-dir=/data/etcd
            - --unsafe-no-fsync
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://$(NAME).store:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --initial-advertise-peer-urls=http://$(NAME).store:2380
            - --initial-cluster=store-0=http://store-0.store:2380,store-1=http://store-1.store:2380,store-2=http://store-2.store:2380
          resources: {requests: {cpu: 100m}}
          startupProbe: {httpGet: {port: 2379, path: /health}, periodSeconds: 1, failureThreshold: 300}
          volumeMounts: [{name: programs, mountPath: /etcd, readOnly: true}, {name: data, mountPath: /data}]
        - name: labeller
          image: unkind.local/tools:1
          command: [/opt/unkind/agent, '"label-leader"']
          volumeMounts: [{name: agent, mountPath: /opt/unkind, readOnly: true}]
      volumes:
        - {name: programs, hostPath: {path: /opt/unkind-etcd}}
        - {name: agent, hostPath: {path: /opt/unkind}}
        - {name: data, emptyDir: {}}
