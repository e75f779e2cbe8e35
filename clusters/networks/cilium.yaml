title: Cilium 1.18.6
untried: true
namespace: kube-system
images:
  - quay.io/cilium/cilium:v1.18.6
  - quay.io/cilium/operator-generic:v1.18.6
charts:
  - repository: https://helm.cilium.io
    name: cilium
    version: 1.18.6
    values:
      # An imported image has no registry digest to be found by.
      image: {useDigest: false, pullPolicy: IfNotPresent}
      operator: {replicas: 1, image: {useDigest: false, pullPolicy: IfNotPresent}}
      envoy: {enabled: false}
      hubble: {enabled: false}
      # The default ignores the cluster's own pod subnet.
      ipam: {mode: kubernetes}
    without-kube-proxy: {kubeProxyReplacement: true, k8sServiceHost: $api-address, k8sServicePort: 6443}
ready:
  - /apis/apps/v1/namespaces/kube-system/daemonsets/cilium
model: {of: cilium, objects: cilium-model.yaml, mtu: 1450}
