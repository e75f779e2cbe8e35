# One control plane, two workers, and three etcd members on machines of their own.
workers: 2
external-etcd: 3
