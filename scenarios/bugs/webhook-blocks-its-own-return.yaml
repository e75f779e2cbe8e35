# yaml-language-server: $schema=../schema.json
version: 1
about: >
  After Jetstack's outage of 2019: a webhook that fails closed, and covers too much, blocks what would
  bring it back. By a summary of the post-mortem, what it blocked there was a write that the API server
  made on starting. In this variant it is the creation of the webhook's own pod. The control exempts
  the webhook's namespace. The original was at https://blog.jetstack.io/blog/gke-webhook-outage
tags: [bug, post-mortem, webhook]
params: {exempt: kube-system}
controls: [{exempt: webhook}]
cluster: single-node
setup:
  - addon: webhook
probes:
  webhook: {pods: app=webhook}
  refused: {events: {reason: FailedCreate, object: ReplicaSet/webhook, message: failed calling webhook}}
steps:
  - name: the webhook covers all namespaces but one
    do:
      patch:
        object: mutatingwebhookconfiguration/webhook
        with:
          - {op: replace, path: /webhooks/0/objectSelector, value: {}}
          - op: replace
            path: /webhooks/0/namespaceSelector
            value: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [$exempt]}]}
  - name: it goes away
    do: {scale: {object: deployment/webhook, namespace: webhook, to: 0}}
  # A pod that is still terminating could admit its successor.
  - name: its grace period is cut short
    after: {webhook.ready: 0}
    do: {kubectl: delete pods --namespace webhook --selector app=webhook --grace-period=1 --ignore-not-found}
  - name: it comes back
    after: {webhook.running: 0}
    heal: it goes away
    within: 20s
    expect: {webhook.ready: 1, refused.seen: 0}
    broken:
      versions: {exempt: kube-system}
      expect: {webhook.running: 0, refused.seen: 1..}
