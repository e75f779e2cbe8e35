# Imports an archive of images, or with `-` the one on standard input: import-image.sh FILE
# ctr would unpack it for overlayfs, which kind replaces on file systems that cannot carry it.
snapshotter=$(containerd config dump | sed -nE "s/^ *snapshotter = ['\"]([^'\"]+)['\"].*/\1/p" | head -n 1)
exec ctr -n k8s.io images import --snapshotter "${snapshotter:-overlayfs}" "$1"
