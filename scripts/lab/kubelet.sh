#!/bin/sh
# One Kubernetes node, as process 1 of its own namespaces, so that one kill ends its processes and mounts.
#
#   kubelet.sh KUBECONFIG NODE_IP POD_SUBNET DNS_IP LABELS IMAGE_ARCHIVE...
set -eu
config=$1 address=$2 subnet=$3 dns=$4 labels=$5
shift 5

mkdir lib log cni
mount --bind lib /var/lib
mount --bind log /var/log
mount -t tmpfs tmpfs /run
echo "nameserver $dns" >resolv.conf
mount --bind resolv.conf /etc/resolv.conf

# The cgroups show only what is below the node's own.
mount -o remount,bind,ro /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
cut -d: -f2 /proc/self/cgroup | grep . | while read -r controllers; do
	mkdir "/sys/fs/cgroup/${controllers#name=}"
	mount -t cgroup -o "$(echo "$controllers" | sed 's/^name=/none,&/')" cgroup "/sys/fs/cgroup/${controllers#name=}"
done

# A kubelet wants these for the whole machine. It is shown private files, and can write no real one.
for group in vm kernel fs; do mount --bind -o ro "/proc/sys/$group" "/proc/sys/$group"; done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	private=$(mktemp -p /run)
	echo "${setting#*=}" >"$private"
	mount --bind "$private" "/proc/sys/${setting%=*}"
done
# unshare has made the mounts private, so this shares them only within the node.
mount --make-rshared /

cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "mtu": 1450,
  "ipam": {"type": "host-local", "subnet": "$subnet", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "busybox:latest"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni"}
END
# Only the lab can reach the kubelet. It must not mind a machine whose disk is nearly full.
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [$dns]
clusterDomain: cluster.local
protectKernelDefaults: true
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(awk '/open files/ { print $5 }' /proc/self/limits)
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/flex
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END

containerd --config containerd.toml 2>containerd.log &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
for archive; do ctr -n k8s.io images import "$archive"; done
kubelet --config kubelet.yaml --kubeconfig "$config" --node-ip "$address" --node-labels "$labels" &
wait $!
