title: Istio 1.28.9, with its injector
untried: true
namespace: istio-system
# The injector adds the second to pods.
images:
  - docker.io/istio/pilot:1.28.9
  - docker.io/istio/proxyv2:1.28.9
charts:
  - {repository: "https://istio-release.storage.googleapis.com/charts", name: base, version: 1.28.9}
  - repository: https://istio-release.storage.googleapis.com/charts
    name: istiod
    version: 1.28.9
    values:
      global: {hub: docker.io/istio, tag: 1.28.9}
      # There is no metrics API for an autoscaler, and the chart asks for 2 GiB.
      autoscaleEnabled: false
      resources: {requests: {cpu: 200m, memory: 256Mi}}
ready:
  - /apis/apps/v1/namespaces/istio-system/deployments/istiod
