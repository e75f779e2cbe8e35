title: ingress-nginx 1.14.5
untried: true
namespace: ingress-nginx
images:
  - registry.k8s.io/ingress-nginx/controller:v1.14.5
  - registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.9
charts:
  - repository: https://kubernetes.github.io/ingress-nginx
    name: ingress-nginx
    version: 4.14.5
    values:
      controller:
        # An imported image has no registry digest to be found by.
        image: {digest: ""}
        admissionWebhooks: {patch: {image: {digest: ""}}}
        # It listens where the `ingress` add-on would, so `ingress` probes and the `edge` add-on reach it.
        hostPort: {enabled: true}
        nodeSelector: {kubernetes.io/hostname: $ingress-node}
        tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
        updateStrategy: {type: Recreate}
        service: {type: NodePort}
        ingressClassResource: {default: true}
        watchIngressWithoutClass: true
ready:
  - /apis/apps/v1/namespaces/ingress-nginx/deployments/ingress-nginx-controller
