# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A custom resource's conversion webhook is down when the controller manager starts. The garbage collector waits
  until it has listed every kind, so it collects nothing at all, and a deleted Deployment's pod runs on. With the fix
  it stops waiting after 30s. https://github.com/kubernetes/kubernetes/issues/101078
tags: [bug, controller-manager, webhook]
matrix: {kubernetes: [1.30.3, 1.33.4]}
cluster:
  kind:
    # The restarted controller manager need not wait for its old lease.
    kubeadmConfigPatches:
      - '{kind: ClusterConfiguration, controllerManager: {extraArgs: {leader-elect: "false"}}}'
setup:
  - apply:
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: widgets.shop.example}
          spec:
            group: shop.example
            scope: Namespaced
            names: {kind: Widget, plural: widgets}
            # The collector asks for the newer version, and the object is stored in the older.
            versions:
              - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}
              - {name: v2, served: true, storage: false, schema: *schema}
        - {apiVersion: shop.example/v1, kind: Widget, metadata: {name: one}}
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                terminationGracePeriodSeconds: 1
                containers: [{name: web, image: "unkind.local/tools:1", command: [sleep, "3600"]}]
probes:
  web: {pods: app=web}
  sets: {object: {get: replicasets}}
  refused: {logs: {component: kube-controller-manager, matching: conversion webhook for shop.example}}
  waited: {logs: {component: kube-controller-manager, matching: timed out waiting for dependency graph builder}}
steps:
  - name: conversion needs a webhook that is not there
    do:
      patch:
        object: customresourcedefinition/widgets.shop.example
        with:
          spec:
            conversion:
              strategy: Webhook
              webhook:
                conversionReviewVersions: [v1]
                clientConfig: {service: {name: converter, namespace: default, port: 443}}
    for: 1s
  - {name: the controller manager restarts, do: {restart: kube-controller-manager}}
  - name: a Deployment is deleted
    do: {kubectl: delete deployment web}
    within: 60s
    for: 1s
    expect: {refused.lines: 1.., waited.lines: 1..}
  - name: whether its pod is collected
    within: 15s
    for: 8s
    expect: {sets.count: 0, web.running: 0}
    broken:
      versions: {kubernetes: "<1.32"}
      expect: {sets.count: 1, web.ready: 1}
