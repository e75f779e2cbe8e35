title: a DNS cache on each node
objects: node-local-dns.yaml
namespace: kube-system
diverts-dns: true
