title: the webhook
objects: webhook.yaml
namespace: webhook
certificate: {secret: webhook, hosts: [webhook.webhook.svc]}
