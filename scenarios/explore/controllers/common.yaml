# What the searches of Kubernetes' own controllers share. Without a lease to wait for, a crash costs only seconds.
cluster:
  kind:
    kubeadmConfigPatches:
      - '{kind: ClusterConfiguration, controllerManager: {extraArgs: {leader-elect: "false"}}}'
