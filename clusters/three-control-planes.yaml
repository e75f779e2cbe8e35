# Three control planes with stacked etcd behind a load balancer, and a worker for the ingress.
control-planes: 3
workers: 1
ingress-node: worker
