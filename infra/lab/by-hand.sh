#!/usr/bin/env bash
# The least that makes a real cluster on the test hosts: plain kubeadm over ssh, with no checks, no resuming,
# no load balancer and no checksums. It proves the hosts and gives a floor for timings. It is not a design.
#   lab by-hand install 3 2 1.33.4    control planes, workers, version
#   lab by-hand upgrade 3 2 1.34.3
set -euo pipefail
[[ $* =~ ^(install|upgrade)\ [1-9]\ [0-9]+\ [0-9]+\.[0-9]+\.[0-9]+$ ]] ||
  { echo "lab: expected install or upgrade, two counts and a version, as in: lab by-hand install 3 2 1.33.4" >&2; exit 2; }
RUN=${LAB:-/var/tmp/lab}/run; PLANES=$2; NODES=$(($2 + $3)); V=$4
FILES=http://10.77.0.1:8080
on() { ssh -i "$RUN/key" -o UserKnownHostsFile="$RUN/known_hosts" "ops@10.77.0.$((10 + $1))" sudo KUBECONFIG=/etc/kubernetes/admin.conf bash -euo pipefail; }
say() { echo "[${SECONDS}s] $*"; }
fetch() { echo "curl -fsS -o /usr/local/bin/$1.new $FILES/dl.k8s.io/release/v$V/bin/linux/amd64/$1; chmod +x /usr/local/bin/$1.new; mv /usr/local/bin/$1{.new,}"; }
all() { local pids=() i; for i in $(seq "$2" "$3"); do "$1" "$i" & pids+=($!); done; for i in "${pids[@]}"; do wait "$i"; done; }

prepare() { on "$1" <<SH
$(fetch kubeadm; fetch kubelet; fetch kubectl)
curl -fsS $FILES/github.com/containerd/containerd/releases/download/v1.7.24/containerd-1.7.24-linux-amd64.tar.gz | tar -xzC /usr/local
curl -fsS -o /usr/local/bin/runc $FILES/github.com/opencontainers/runc/releases/download/v1.1.15/runc.amd64; chmod +x /usr/local/bin/runc
mkdir -p /opt/cni/bin /etc/cni/net.d /etc/containerd/certs.d/registry.k8s.io
curl -fsS $FILES/github.com/containernetworking/plugins/releases/download/v1.1.1/cni-plugins-linux-amd64-v1.1.1.tgz | tar -xzC /opt/cni/bin
echo '[host."http://10.77.0.1:5000"]' >/etc/containerd/certs.d/registry.k8s.io/hosts.toml
cat >/etc/containerd/config.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:3.10"
restrict_oom_score_adj = true # these hosts may lack CAP_SYS_RESOURCE
registry.config_path = "/etc/containerd/certs.d"
cni.bin_dir = "/opt/cni/bin" # Debian builds containerd with another default
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
TOML
printf '[Service]\nType=notify\nExecStart=/usr/local/bin/containerd\nDelegate=yes\nKillMode=process\nRestart=always\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/containerd.service
printf '[Service]\nEnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS\nRestart=always\nRestartSec=2\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/kubelet.service
echo '{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp","ipam":{"type":"host-local","subnet":"10.244.$1.0/24","routes":[{"dst":"0.0.0.0/0"}]}}]}' >/etc/cni/net.d/10-pods.conflist
for n in \$(seq $NODES); do [ \$n = $1 ] || ip route replace 10.244.\$n.0/24 via 10.77.0.\$((10 + n)); done
sysctl -qw net.ipv4.ip_forward=1
systemctl -q enable kubelet; systemctl -q enable --now containerd
SH
}

init() { on 1 <<SH
cat >/root/kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
certificateKey: "$KEY"
bootstrapTokens: [{token: "$TOKEN"}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$V
controlPlaneEndpoint: 10.77.0.11:6443
etcd: {local: {imageTag: 3.5.16-0}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
imageGCHighThresholdPercent: 100 # the hosts share the machine's disk
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0} # nf_conntrack_max belongs to the whole machine
YAML
kubeadm init --config /root/kubeadm.yaml --upload-certs >/root/init.log 2>&1 || { tail -20 /root/init.log; exit 1; }
SH
}

join() {
  local role=; [ "$1" -gt "$PLANES" ] || role="--control-plane --certificate-key $KEY"
  on "$1" <<<"kubeadm join 10.77.0.11:6443 --token $TOKEN --discovery-token-unsafe-skip-ca-verification $role >/root/join.log 2>&1 || { tail -20 /root/join.log; exit 1; }"
}

case $1 in
  install)
    KEY=$(openssl rand -hex 32); TOKEN=$(openssl rand -hex 3).$(openssl rand -hex 8)
    all prepare 1 "$NODES"; say prepared
    init; say first control plane
    for i in $(seq 2 "$PLANES"); do join "$i"; say "control plane $i"; done
    all join $((PLANES + 1)) "$NODES"; say workers
    on 1 <<<'kubectl wait --for=condition=Ready node --all --timeout=180s; kubectl -n kube-system rollout status deploy/coredns --timeout=180s'
    say ready ;;
  upgrade)
    for i in $(seq "$NODES"); do
      step="node"; [ "$i" != 1 ] || step="apply -y v$V"
      # The last host's new kubelet may restart its API server only now.
      on "$i" <<<"$(fetch kubeadm); for try in {1..60}; do kubeadm upgrade $step >/root/upgrade.log 2>&1 </dev/null && exit
        grep -q 'unable to fetch the kubeadm-config' /root/upgrade.log || break; sleep 2; done; tail -20 /root/upgrade.log; exit 1"
      on 1 <<<"kubectl drain node$i --ignore-daemonsets --timeout=180s >/dev/null 2>&1"
      on "$i" <<<"$(fetch kubelet; fetch kubectl); systemctl restart kubelet"
      # A new kubelet restarts its host's API server, so the first calls can be refused.
      on 1 <<<"for try in {1..90}; do kubectl wait node/node$i --for=jsonpath='{.status.nodeInfo.kubeletVersion}'=v$V &>/dev/null &&
        kubectl get --raw /readyz -s https://10.77.0.$((10 + (i <= PLANES ? i : 1))):6443 &>/dev/null && kubectl uncordon node$i && exit; sleep 2; done; exit 1"
      say "node$i"
    done ;;
esac
