# Runs the private Docker engine: engine.sh PARTS DATA SOCKET
# The caller gives it mount and process namespaces of its own, so that its mounts and containers
# end with it and its run-time files never reach the host.
set -eu
parts=$1 data=$2 socket=$3

mount -t tmpfs tmpfs /run
# containerd creates a folder in /opt.
case $data in /opt/*) ;; *) [ ! -d /opt ] || mount -t tmpfs tmpfs /opt ;; esac

# The embedded DNS needs an iptables, which it runs inside each container's network namespace.
libraries=$(echo "$parts"/usr/lib/*-linux-gnu)
mkdir /run/bin
ln -s "$parts/usr/sbin/xtables-nft-multi" /run/bin/iptables
ln -s "$parts/usr/sbin/xtables-nft-multi" /run/bin/ip6tables
ln -s "$libraries" /run/lib
ln -s "$parts" /run/parts
export LD_LIBRARY_PATH=/run/lib XTABLES_LIBDIR=/run/lib/xtables
export PATH="/run/bin:/run/parts/usr/bin:/run/parts/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin"

echo '{}' >/run/daemon.json
exec catatonit -- dockerd --config-file /run/daemon.json --host "unix://$socket" --group root \
    --data-root "$data" --cgroup-parent /unkind --shutdown-timeout 1 \
    --iptables=false --ip-forward=false --ip-masq=false --bridge none
