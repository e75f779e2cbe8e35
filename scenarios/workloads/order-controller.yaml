# A sample controller with three planted bugs. Its program is the one that unkind mounts on every node.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: orders.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Order, plural: orders}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: orders}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orders}
rules:
  - {apiGroups: [shop.example], resources: [orders], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orders}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orders}
subjects: [{kind: ServiceAccount, name: orders, namespace: default}]
---
apiVersion: v1
kind: Pod
metadata: {name: orders, labels: {app: orders}}
spec:
  serviceAccountName: orders
  containers:
    - name: controller
      image: unkind.local/tools:1
      command: [/opt/unkind/agent, '"sample-controller"']
      envFrom: [{configMapRef: {name: orders}}]
      volumeMounts: [{name: agent, mountPath: /opt/unkind, readOnly: true}]
  volumes: [{name: agent, hostPath: {path: /opt/unkind}}]
