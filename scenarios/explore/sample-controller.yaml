# yaml-language-server: $schema=../schema.json
version: 1
about: >
  A sample controller has three planted bugs, and nothing here says where. With `--set mended=yes` it has none.
tags: [explore]
params: {mended: "no"}
setup:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: orders}, data: {MENDED: $mended}}]}
  - apply: ../workloads/order-controller.yaml
explore:
  client: {pods: app=orders}
  settle: 2s
  within: 6s
  steps:
    - name: order
      do:
        apply:
          objects:
            - {apiVersion: shop.example/v1, kind: Order, metadata: {name: tea}}
            - {apiVersion: v1, kind: ConfigMap, metadata: {name: tea-notes, labels: {order: tea}}}
    - {name: cancel, do: {kubectl: delete order tea}}
