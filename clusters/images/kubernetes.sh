# Adds one Kubernetes version to the shared layer: kubernetes.sh VERSION
set -eu
. /recipes/pod-image.sh

install /parts/kubernetes/kubeadm /parts/kubernetes/kubelet /parts/kubernetes/kubectl /usr/bin
printf 'v%s' "$1" >/kind/version

open_store
for image in $(kubeadm config images list --kubernetes-version "v$1" | grep /kube-); do
    program=${image##*/}
    store_image "$image" null "/parts/kubernetes/${program%:*}"
done
close_store
