title: Calico 3.31.5
untried: true
pod-network: true
namespace: tigera-operator
# All but the first are the operator's choice, so the chart does not name them.
images:
  - quay.io/tigera/operator:v1.40.8
  - quay.io/calico/node:v3.31.5
  - quay.io/calico/cni:v3.31.5
  - quay.io/calico/typha:v3.31.5
  - quay.io/calico/kube-controllers:v3.31.5
charts:
  - repository: https://docs.tigera.io/calico/charts
    name: tigera-operator
    version: v3.31.5
    values:
      installation:
        registry: quay.io/
        flexVolumePath: None
        kubeletVolumePluginPath: None
        calicoNetwork: {ipPools: [{cidr: $pods, encapsulation: VXLANCrossSubnet}]}
      apiServer: {enabled: false}
      goldmane: {enabled: false}
      whisker: {enabled: false}
ready:
  - /apis/apps/v1/namespaces/tigera-operator/deployments/tigera-operator
  - /apis/apps/v1/namespaces/calico-system/daemonsets/calico-node
  - /apis/apps/v1/namespaces/calico-system/deployments/calico-kube-controllers
