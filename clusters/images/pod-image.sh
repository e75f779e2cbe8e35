# Functions that make pod images inside the container that is becoming a node image.

# with_libraries ROOT FILE...: copies programs, and all that they link, under ROOT.
with_libraries() {
    root=$1
    shift
    for file in "$@" $(ldd "$@" 2>/dev/null | grep -oE '[[:space:]]/[^ ]+' | sort -u); do
        install -D "$file" "$root$file"
    done
}

# pod_image NAME ENTRYPOINT [FILE...]: writes to standard output an image archive of the shared
# layer plus these programs in /usr/local/bin. ENTRYPOINT is a JSON list, or null.
pod_image() (
    name=$1 entrypoint=$2
    shift 2
    mkdir /build/image && cd /build/image
    cp /opt/pod-base.tar base.tar
    layers=base.tar
    if [ $# -gt 0 ]; then
        mkdir -p root/usr/local/bin
        install -m 755 "$@" root/usr/local/bin
        tar -C root -cf programs.tar usr
        layers="base.tar programs.tar"
    fi
    digests=$(sha256sum $layers | sed -E 's/^(\w+).*/"sha256:\1"/' | paste -sd,)
    files=$(printf '"%s"\n' $layers | paste -sd,)
    cat >config.json <<JSON
{"architecture": "$(cat /opt/architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], "Entrypoint": $entrypoint, "Cmd": $([ "$entrypoint" = null ] && echo '["sh"]' || echo null)},
 "rootfs": {"type": "layers", "diff_ids": [$digests]}}
JSON
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [$files]}]" >manifest.json
    tar -cf - manifest.json config.json $layers
    rm -r /build/image
)

# open_store, then store_image for each image, then close_store.
open_store() {
    cp -a /var/lib/containerd /build/store
    containerd --root /build/store --config /dev/null --log-level error &
    store=$!
    for _ in $(seq 300); do
        [ -S /run/containerd/containerd.sock ] && return
        sleep 0.1
    done
    return 1
}

store_image() {
    pod_image "$@" >/build/image.tar
    ctr -n k8s.io images import --discard-unpacked-layers --snapshotter overlayfs /build/image.tar
}

# The engine copies /var into a volume for every node. Moving the unpacked layers out of it, with
# links left in their place, makes that copy tiny and lets all nodes share one page cache.
close_store() {
    kill "$store" && wait "$store"
    mkdir -p /opt/layers
    for snapshot in /build/store/io.containerd.snapshotter.v1.overlayfs/snapshots/*; do
        [ -L "$snapshot/fs" ] && continue
        mv "$snapshot/fs" "/opt/layers/${snapshot##*/}"
        ln -s "/opt/layers/${snapshot##*/}" "$snapshot/fs"
    done
    find /build/store/io.containerd.content.v1.content -type f -size +8k -delete
    rm -rf /var/lib/containerd /run/containerd
    cp -a /build/store /var/lib/containerd
}
