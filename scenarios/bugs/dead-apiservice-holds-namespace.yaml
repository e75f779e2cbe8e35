# yaml-language-server: $schema=../schema.json
version: 1
about: >
  An aggregated API, such as that of metrics, has lost its server. A namespace that never used it is deleted and stays
  Terminating, because its controller cannot learn every kind that the namespace might hold. In the control the
  APIService is removed first. https://github.com/kubernetes/kubernetes/issues/60807
tags: [bug, controllers, api]
params: {apiservice: kept}
controls: [{apiservice: removed}]
setup:
  - apply: {objects: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]}
probes:
  metrics:
    object: {get: apiservice/v1beta1.metrics.k8s.io, field: ".status.conditions[?(@.type=='Available')].status"}
  shop: {object: {get: namespace/shop, field: .status.phase}}
  why:
    object: {get: namespace/shop, field: ".status.conditions[?(@.status=='True')].reason"}
    may-be-empty: true
steps:
  - name: an API has no server
    do:
      plant:
        objects:
          - apiVersion: apiregistration.k8s.io/v1
            kind: APIService
            metadata: {name: v1beta1.metrics.k8s.io}
            spec:
              group: metrics.k8s.io
              version: v1beta1
              groupPriorityMinimum: 100
              versionPriority: 100
              insecureSkipTLSVerify: true
              service: {name: metrics-server, namespace: kube-system}
    within: 10s
    for: 2s
    expect: {metrics.value: False}
  - {name: it is removed, when: {apiservice: removed}, heal: an API has no server}
  - name: a namespace is deleted
    do: {kubectl: delete namespace shop --wait=false}
    within: 25s
    for: 10s
    expect: {shop.exists: false}
    broken:
      versions: {apiservice: kept}
      expect: {shop.value: Terminating, why.value: DiscoveryFailed}
