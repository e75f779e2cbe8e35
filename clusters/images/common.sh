# Turns Debian's unpacked packages into the layer that all node images share:
# common.sh ARCHITECTURE COREDNS_IMAGE TRAEFIK_IMAGE TOOLS_IMAGE
set -eu
. /recipes/pod-image.sh
mkdir -p /opt
echo "$1" >/opt/architecture

# No package's install script has run; this is the part of them that a node needs.
cp /usr/share/base-passwd/passwd.master /etc/passwd
cp /usr/share/base-passwd/group.master /etc/group
printf 'passwd: files\ngroup: files\nhosts: files dns\n' >/etc/nsswitch.conf
systemd-sysusers
ldconfig
ln -s mawk /usr/bin/awk
ln -s which.debianutils /usr/bin/which
rm -rf /var/run /var/lock /usr/share/doc /usr/share/man /usr/share/locale /usr/share/info
ln -s /run /var/run
for tool in iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore; do
    ln -s xtables-nft-multi "/usr/sbin/$tool"
done

cp -r /recipes/node/. /
chmod 755 /usr/local/bin/entrypoint /usr/local/bin/enable-controllers
for program in containerd containerd-shim-runc-v2 ctr; do
    install "/parts/containerd/usr/bin/$program" /usr/local/bin
done
mkdir -p /opt/cni/bin /etc/cni/net.d /etc/kubernetes/manifests /kind /var/lib/containerd /var/log/journal
for plugin in ptp host-local portmap loopback; do
    mv "/usr/lib/cni/$plugin" /opt/cni/bin
done
rm -r /usr/lib/cni

# A node shares the host's kernel, so nothing that configures the kernel may run.
systemctl mask getty.target console-getty.service systemd-binfmt.service systemd-sysctl.service \
    proc-sys-fs-binfmt_misc.automount systemd-modules-load.service modprobe@.service \
    kmod-static-nodes.service systemd-logind.service systemd-pstore.service \
    systemd-remount-fs.service systemd-random-seed.service systemd-firstboot.service \
    sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    systemd-journald-audit.socket systemd-tmpfiles-clean.timer
systemctl enable containerd.service kubelet.service
systemctl set-default multi-user.target

# The layer under every pod image: BusyBox, libc, and what kube-proxy and the network model run.
base=/build/base
mkdir -p $base/usr/bin $base/usr/sbin $base/etc $base/root $base/var/run
install -d -m 1777 $base/tmp
ln -s usr/bin $base/bin
ln -s usr/sbin $base/sbin
with_libraries $base /usr/sbin/xtables-nft-multi /usr/sbin/conntrack /usr/sbin/nft /usr/sbin/ipset /usr/bin/ip \
    /usr/bin/catatonit /usr/bin/busybox /usr/lib/*-linux-gnu/xtables/*.so
cp -P /usr/sbin/iptables /usr/sbin/iptables-save /usr/sbin/iptables-restore \
    /usr/sbin/ip6tables /usr/sbin/ip6tables-save /usr/sbin/ip6tables-restore $base/usr/sbin
cp /etc/passwd /etc/group /etc/nsswitch.conf /etc/protocols $base/etc
for applet in $(busybox --list); do
    [ -e "$base/usr/bin/$applet" ] || ln -s busybox "$base/usr/bin/$applet"
done
tar -C $base -cf /opt/pod-base.tar .

open_store
store_image unkind.local/pause:1 '["catatonit", "-P"]'
store_image "$2" '["coredns"]' /parts/coredns/coredns
store_image "$3" '["traefik"]' /parts/traefik/traefik
store_image "$4" null
close_store
