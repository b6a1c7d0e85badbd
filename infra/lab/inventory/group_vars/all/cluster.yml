# Everything the lab needs, in Kubespray's own variables. Only `routed` is Keelson's.
# `lab up` copies this inventory to $LAB/run, and adds the login and the downloads' digests.
kube_version: 1.33.4
kube_network_plugin: routed
kube_proxy_mode: iptables
etcd_deployment_type: kubeadm
enable_nodelocaldns: false
enable_dns_autoscaler: false
resolvconf_mode: none

# What the lab's mirror holds.
dl_k8s_io_url: http://10.77.0.1:8080/dl.k8s.io
github_url: http://10.77.0.1:8080/github.com
get_helm_url: http://10.77.0.1:8080/get.helm.sh
helm_version: 4.2.0
containerd_version: 1.7.24
runc_version: 1.1.15
cni_version: 1.1.1
etcd_version: 3.5.16
nginx_image_tag: lab
haproxy_image_tag: lab
containerd_registries_mirrors:
  - prefix: registry.k8s.io
    mirrors: [{host: "http://10.77.0.1:5000", capabilities: [pull, resolve]}]
  - prefix: quay.io
    mirrors: [{host: "http://10.77.0.1:5000", capabilities: [pull, resolve]}]
  - prefix: docker.io
    mirrors: [{host: "http://10.77.0.1:5000", capabilities: [pull, resolve]}]

# The hosts share one kernel and one disk.
sysctl_ignore_unknown_keys: true
kube_proxy_conntrack_max_per_core: 0
containerd_extra_runtime_args: {restrict_oom_score_adj: true}
eviction_hard: {nodefs.available: 0%, imagefs.available: 0%}
kubelet_config_extra_args: {imageGCHighThresholdPercent: 100}
