import type { Json } from '../../cluster/json.ts';

// The table's rows for variables that Keelson knows, and takes no value from.

const names = (text: string): string[] => text.trim().split(/\s+/);

/** By the reason why they change nothing. */
export const WITHOUT_EFFECT: Record<string, string[]> = {
  'They steer a playbook, or keep its working files.': names(`
    artifacts_dir control_plane_health_retries control_plane_node_become_ready_tries cp_node credentials_dir
    discovery_timeout drain etcd_cluster_setup etcd_retries etcd_script_dir force_etcd_cert_refresh
    kube_script_dir kubeadm_certificate_key kubeadm_config_validate_enabled kubeadm_config_yaml kubeadm_image_pull_serial
    kubeadm_init_timeout kubeadm_join_timeout kubeadm_refresh_token kubeadm_scale_down_coredns_enabled kubeadm_token
    kubeadm_upgrade_apply_force kubeadm_use_file_discovery kubeconfig_localhost_ansible_host leave_etc_backup_files
    local_release_dir ping_access_ip pkg_install_retries python2_openssl python3_openssl
    reset_confirmation retry_stagger secrets_encryption_query sensitive_debug skip_confirmation
    unsafe_show_logs upgrade_cluster_setup upgrade_node_always_cordon`),
  'A new host gets its load balancer as a static pod, and an adopted one keeps its packages and its HAProxy.': names(`
    _apiserver_proxy_haproxy_version apiserver_proxy_stack_dir enforce_version force_apt_update haproxy_gpg_url haproxy_repo_url has_docker_compose
    kubeadm_pkgs node_pkgs repo_refresh_time`),
  'Keelson does as much without being told.': names(`
    audit_log_name audit_policy_hostpath audit_policy_mountpath audit_policy_name
    kube_apiserver_admission_plugins_needs_configuration kubelet_csr_approver_chart_ref kubelet_csr_approver_chart_version
    kubelet_csr_approver_namespace kubelet_csr_approver_repository_name kubelet_csr_approver_repository_url
    dns_late sysctl_ignore_unknown_keys`),
  'They belong to a feature that is off, or refused.': names(`
    containerd_tracing_endpoint containerd_tracing_protocol containerd_tracing_sampling_ratio
    containerd_tracing_service_name
    default_kubelet_config_dir
    etcd_blkio_weight etcd_cpu_limit etcd_experimental_distributed_tracing_address
    etcd_experimental_distributed_tracing_sample_rate etcd_experimental_distributed_tracing_service_name
    etcd_memory_limit gcr_image_repo kube_token_dir kubelet_config_extra_args_cgroupfs
    kubelet_kubelet_cgroups_cgroupfs kubelet_runtime_cgroups_cgroupfs
    centos_fastestmirror_enabled resolveconf_cloud_init_conf`),
};

export interface Fixed {
  /** The values that ask for what Keelson does anyway, beside those of Kubespray's defaults and samples. */
  accepts?: Json[];
  remedy: string;
  /** The cluster comes out the same, so another value is only a warning. */
  harmless?: true;
}

const each = (list: string, row: Fixed): Record<string, Fixed> =>
  Object.fromEntries(names(list).map((name) => [name, row]));
const kubeadmPath = (path: string): Fixed => ({ accepts: [path], remedy: `Remove it: Keelson uses ${path}.` });

/** Where Keelson offers no choice. Any other variable of Kubespray's core is refused too, without advice. */
export const FIXED: Record<string, Fixed> = {
  ...each('kube_owner kube_cert_group cni_bin_owner etcd_cert_group', {
    accepts: ['root'],
    harmless: true,
    remedy: "Remove it: Keelson's files belong to root.",
  }),
  kubelet_cgroup_driver: { accepts: ['systemd'], remedy: 'Remove it: Keelson uses the systemd driver.' },
  coredns_pod_disruption_budget: { accepts: [true], remedy: 'Remove it: CoreDNS always has a budget.' },
  coredns_svc_name: { accepts: ['kube-dns'], remedy: "Remove it: CoreDNS's Service has kubeadm's name, kube-dns." },
  kube_proxy_nodeselector: { accepts: ['kubernetes.io/os'], remedy: 'Remove it: kube-proxy runs on every Linux node.' },
  ...each('dnsautoscaler_digest_checksum kube_vip_digest_checksum nodelocaldns_digest_checksum', {
    remedy: "Add the digest to the image's tag, as TAG@sha256:DIGEST.",
  }),
  kubelet_csr_approver_values: {
    harmless: true,
    remedy: "Keelson approves only requests for a node's own names and addresses.",
  },
  nri_enabled: { accepts: [true], remedy: 'Turn NRI off in containerd_extra_args.' },
  deploy_container_engine: { accepts: [true], remedy: 'Remove it: Keelson installs the runtime on every node.' },
  apiserver_manifest: kubeadmPath('/etc/kubernetes/manifests/kube-apiserver.yaml'),
  kubeconfig_admin: kubeadmPath('/etc/kubernetes/admin.conf'),
  kubelet_config_path: kubeadmPath('/var/lib/kubelet/config.yaml'),
  default_kube_version: { accepts: ['1.19'], remedy: 'Set kube_version in its place.' },
  ...each('kube_external_ca_mode kube_token_auth', { remedy: 'Set it to false.' }),
  cert_management: { accepts: ['script'], remedy: "Remove it: Keelson issues etcd's certificates itself." },
  reboot_node: { accepts: [false], remedy: 'Set system_upgrade: true and system_upgrade_reboot: always in its place.' },
  ...each(
    `containerd_debug_address containerd_debug_format containerd_debug_gid containerd_debug_uid containerd_tracing_enabled
    containerd_grpc_max_recv_message_size containerd_grpc_max_send_message_size containerd_metrics_grpc_histogram`,
    { remedy: 'Write the setting in containerd_extra_args.' },
  ),
  ...each(
    `etcd_experimental_enable_distributed_tracing etcd_experimental_initial_corrupt_check
    etcd_experimental_watch_progress_notify_interval`,
    { remedy: 'Set the flag in etcd_extra_vars, by the name that your release of etcd has for it.' },
  ),
  ...each('kubeconfig_localhost user_has_kubeconfig', {
    accepts: [false],
    harmless: true,
    remedy: 'Run keelson kubeconfig to get one.',
  }),
  ...each('kubectl_localhost kubectl_alias', { harmless: true, remedy: 'Set up kubectl where you need it.' }),
  ...each('upgrade_node_fail_if_drain_fails upgrade_node_uncordon_after_drain_failure', {
    harmless: true,
    remedy: 'A drain that fails always uncordons, and waits for resume, skip or cancel.',
  }),
  ...each('etcd_backup_prefix etcd_backup_retention_count', {
    harmless: true,
    remedy: 'Use keelson backup for copies that you keep.',
  }),
  ...each(
    `crictl_image_info_command crictl_image_pull_command nerdctl_image_info_command nerdctl_image_pull_command
    docker_image_info_command docker_image_pull_command image_command_tool image_command_tool_on_localhost
    image_info_command image_info_command_on_localhost image_pull_command image_pull_command_on_localhost`,
    { harmless: true, remedy: "Remove it: Keelson pulls by itself, with the runtime's mirrors and logins." },
  ),
  ...each('addon_resizer_image_repo cilium_init_image_repo install_socat_image_repo', {
    harmless: true,
    remedy: 'Remove it: nothing runs that image, in Kubespray either.',
  }),
  download_compress: { harmless: true, remedy: 'Remove it: layers travel as their registry compressed them.' },
  ...each('skip_downloads skip_kubeadm_images', {
    accepts: [false],
    harmless: true,
    remedy:
      'Remove it: Keelson fetches only what a host lacks. download_container: false leaves images to the kubelet.',
  }),
  apiserver_proxy_use_docker: {
    accepts: [false],
    harmless: true,
    remedy: 'An adopted host keeps the HAProxy it has, and a new one gets a static pod.',
  },
};

/** Kubespray refuses these, whatever their value. */
export const REMOVED: Record<string, string> = {
  kubelet_static_pod_path: 'Remove it: static pods are in /etc/kubernetes/manifests.',
  eviction_hard_control_plane: 'Set eviction_hard for the group kube_control_plane in its place.',
};
