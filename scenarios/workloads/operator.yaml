# An operator that reads the Service `web`, thinks for two seconds, and writes it back.
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: service-writer}
rules: [{apiGroups: [""], resources: [services], verbs: [get, update, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: service-writer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: service-writer}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:default"}]
---
apiVersion: v1
kind: Pod
metadata: {name: operator}
spec:
  serviceAccountName: operator
  containers:
    - name: operator
      image: unkind.local/tools:1
      command:
        - sh
        - -c
        - while :; do kubectl get service web -o json >/tmp/web; sleep 2; kubectl replace --validate=false -f /tmp/web; done
      resources: {requests: {cpu: 100m}}
      volumeMounts: [{name: kubectl, mountPath: /usr/local/bin/kubectl}]
  volumes: [{name: kubectl, hostPath: {path: /usr/bin/kubectl}}]
