# The baseline: plain-kind.sh REPOSITORY STATE WORK
# Prints the milliseconds that kind and kubectl take to reach the state of ready.yaml, from the same
# image. Plain kind has no seal, so the caller gives it network, mount and process namespaces.
set -euo pipefail
repository=$1 state=$2 work=$3
[ -z "$(ip route)" ] || { echo "this needs a network namespace with no route" >&2; exit 1; }
ip link set lo up

parts=$(echo "$state"/parts/docker-*)
kubernetes=1.34.3 etcd=3.5.16
for folder in "$parts/usr/bin" "$state"/parts/kind-* "$work/bin"; do PATH=$folder:$PATH; done
export DOCKER_HOST=unix://$work/sock KUBECONFIG=$work/kubeconfig HOME=$work KIND_EXPERIMENTAL_DOCKER_NETWORK=plain
unset DOCKER_CONTEXT {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

# kind mounts /lib/modules, and the engine would create it on the host.
mkdir -p "$work"/{upper/modules,overlay}
[ -d /lib/modules ] || mount -t overlay overlay -o "lowerdir=/usr/lib,upperdir=$work/upper,workdir=$work/overlay" /usr/lib
[ -d "$work/data" ] || cp -a "$state/engine/data" "$work/data"
sh "$repository/clusters/images/engine.sh" "$parts" "$work/data" "$work/sock" &>"$work/engine.log" &
timeout 60 sh -c 'until docker info; do sleep 0.2; done' &>/dev/null
image=$(docker images --format '{{.Repository}}:{{.Tag}}' | grep -m1 "node.*$kubernetes")
mkdir -p "$work/bin"
docker run --rm --network none --entrypoint cat "$image" /usr/bin/kubectl >"$work/bin/kubectl"
chmod +x "$work/bin/kubectl"

# etcd has mutual TLS, as unkind's has. One self-signed certificate serves every end.
mkdir -p "$work/tls"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=etcd \
    -addext subjectAltName=IP:10.213.0.101,IP:10.213.0.102,IP:10.213.0.103 \
    -keyout "$work/tls/key" -out "$work/tls/crt" &>"$work/log"

cat >"$work/kind.yaml" <<END
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking: {disableDefaultCNI: true}
nodes: [{role: control-plane, extraMounts: [{hostPath: "$work/tls", containerPath: /etc/kubernetes/pki/plain}]}, {role: worker}, {role: worker}]
containerdConfigPatches: ["[plugins.\"io.containerd.grpc.v1.cri\"]\nrestrict_oom_score_adj = true"]
kubeadmConfigPatches:
  - '{kind: KubeletConfiguration, oomScoreAdj: 0}'
  - '{kind: KubeProxyConfiguration, oomScoreAdj: 0}'
  - |
    kind: ClusterConfiguration
    dns: {imageRepository: unkind.local, imageTag: 1.8.4}
    etcd:
      external:
        endpoints: ["https://10.213.0.101:2379", "https://10.213.0.102:2379", "https://10.213.0.103:2379"]
        caFile: /etc/kubernetes/pki/plain/crt
        certFile: /etc/kubernetes/pki/plain/crt
        keyFile: /etc/kubernetes/pki/plain/key
END

start_etcd() {
    local own=https://10.213.0.10$1
    docker run --detach --network plain --ip "10.213.0.10$1" --volume "$state/parts/etcd-$etcd:/opt/etcd:ro" \
        --volume "$work/tls:/tls:ro" --entrypoint /opt/etcd/etcd "$image" --name "e$1" --data-dir /var/lib/etcd \
        --{,peer-}{cert-file=/tls/crt,key-file=/tls/key,trusted-ca-file=/tls/crt,client-cert-auth} \
        --listen-client-urls "$own:2379" --advertise-client-urls "$own:2379" \
        --listen-peer-urls "$own:2380" --initial-advertise-peer-urls "$own:2380" \
        --initial-cluster e1=https://10.213.0.101:2380,e2=https://10.213.0.102:2380,e3=https://10.213.0.103:2380
}

# Each node's pod range is numbered as its address is.
join_pod_network() {
    docker exec "$1" sh -ec '
        own=$(hostname -i | cut -d" " -f1)
        for other; do [ "$other" = "$own" ] || ip route add "10.244.${other##*.}.0/24" via "$other"; done
        mkdir -p /etc/cni/net.d
        printf "{\"cniVersion\": \"0.3.1\", \"name\": \"plain\", \"plugins\": [{\"type\": \"ptp\", \"ipam\":
            {\"type\": \"host-local\", \"subnet\": \"%s\", \"routes\": [{\"dst\": \"0.0.0.0/0\"}]}}]}" \
            "10.244.${own##*.}.0/24" >/etc/cni/net.d/10-plain.conflist' - "${@:2}"
}

bring_up() {
    docker network create --subnet 10.213.0.0/24 plain
    for member in 1 2 3; do start_etcd $member & done
    timeout 600 kind create cluster --image "$image" --config "$work/kind.yaml"

    sed 's/FORWARD/template ANY ANY {\n rcode NXDOMAIN\n}/' "$repository/clusters/first-boot/Corefile" |
        kubectl -n kube-system create configmap coredns --from-file=Corefile=/dev/stdin --dry-run=client -o yaml |
        kubectl replace -f -
    kubectl -n kube-system patch deployment coredns -p '{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null},
        "template": {"spec": {"containers": [{"name": "coredns", "readinessProbe": {"periodSeconds": 1}}]}}}}'
    nodes=(kind-control-plane kind-worker kind-worker2)
    mapfile -t addresses < <(docker inspect -f '{{.NetworkSettings.Networks.plain.IPAddress}}' "${nodes[@]}")
    for node in "${nodes[@]}"; do join_pod_network "$node" "${addresses[@]}" & done
    sed 's/$ingress-node/kind-control-plane/; s|$traefik|unkind.local/traefik:3.7.1|' "$repository/clusters/addons/objects/ingress.yaml" |
        kubectl apply --validate=false -f - -f "$repository/scenarios/workloads/web.yaml"

    kubectl -n kube-system rollout status --timeout 3m daemonset/kube-proxy deployment/coredns
    kubectl -n ingress rollout status --timeout 3m deployment/traefik
    kubectl rollout status --timeout 3m deployment/web
    for node in "${nodes[@]}"; do kubectl -n kube-node-lease wait --for=create --timeout 3m "lease/$node"; done
}

tidy() {
    docker ps -aq | xargs -r docker rm --force --volumes >/dev/null
    docker network rm plain >/dev/null
}
exec 3>&2
trap 'status=$?; tidy; [ $status = 0 ] || tail -n 40 "$work/log" >&3' EXIT

from=${EPOCHREALTIME/./}
bring_up &>"$work/log"
echo $(((${EPOCHREALTIME/./} - from) / 1000))
