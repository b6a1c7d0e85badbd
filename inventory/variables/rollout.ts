import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const batches = is.listOf(
  is.parsedBy('a count or a percentage', (text): number | string | undefined => {
    if (/^(100|[1-9]\d?)%$/.test(text)) return text;
    // To Ansible, a batch of none is a batch of all.
    return /^\d+$/.test(text) ? Number(text) || '100%' : undefined;
  }),
);

export const ROLLOUT = {
  keelson_upgrade_path: setting(
    is.listOf(is.version),
    [],
    'The patch releases to use on the way through several minors.',
  ),
  keelson_health_timeout: setting(
    is.integer(1),
    240,
    'Seconds that a restarted component or node has to become healthy.',
  ),
  keelson_slice_size: optional(is.integer(1, 100), 'Hosts that one child workflow takes. By default, 50.'),
  upgrade_cp_serial: setting(batches, 1, 'Control planes at a time, never more than quorum allows.'),
  upgrade_worker_serial: optional(batches, 'Workers at a time. The last size repeats.'),
  serial: setting(batches, '20%', 'The same, below `upgrade_worker_serial`.', { kubeadm: 1 }),
  any_errors_fatal: setting(is.boolean, true, 'Whether a failed worker stops a rollout.'),
  cp_health_check_bypass: setting(is.boolean, false, 'Goes on although the control plane is unhealthy.'),
  ignore_assert_errors: setting(is.boolean, false, 'Turns checks that are only advice into warnings.'),
  minimal_master_memory_mb: setting(is.count, 1500, 'The least memory of a control plane.'),
  minimal_node_memory_mb: setting(is.count, 1024, 'The least memory of a worker.'),
  action_reasons_review_skip: setting(is.boolean, false, 'Acts as `--yes`.'),
  reset_nodes: setting(is.boolean, true, 'Without it, `remove` changes nothing on the hosts that leave.'),
  drain_nodes: setting(is.boolean, true, 'Without it, nodes are only cordoned.'),
  drain_node: setting(is.boolean, true, 'The same.'),
  drain_grace_period: setting(is.integer(-1), 300, "Seconds for a pod to stop, or -1 for each pod's own.", {
    kubeadm: -1,
  }),
  drain_timeout: setting(is.seconds, '360s', 'How long one attempt may take.'),
  drain_retries: setting(is.count, 3, 'Further attempts.'),
  drain_retry_delay_seconds: setting(is.count, 10, 'The wait between them.'),
  drain_pod_selector: optional(is.line, 'Evicts only these pods.'),
  drain_force: setting(is.boolean, true, 'Also evicts pods that no controller would bring back.', { kubeadm: false }),
  delete_local_data: setting(is.boolean, true, 'Also evicts pods with emptyDir volumes.', { kubeadm: false }),
  drain_fallback_enabled: setting(
    is.boolean,
    false,
    'Once eviction has failed, deletes pods whatever their budgets say.',
  ),
  drain_fallback_grace_period: setting(is.integer(-1), 300, 'As `drain_grace_period`, for that.'),
  drain_fallback_timeout: setting(is.seconds, '360s', 'As `drain_timeout`, for that.'),
  drain_fallback_retries: setting(is.count, 0, 'As `drain_retries`, for that.'),
  drain_fallback_retry_delay_seconds: setting(is.count, 10, 'As `drain_retry_delay_seconds`, for that.'),
  pause_before_drain: setting(is.boolean, false, 'Waits for `resume` before each drain.'),
  upgrade_node_confirm: setting(is.boolean, false, 'The same.'),
  upgrade_node_pause_seconds: setting(is.count, 0, 'Waits this long before each drain.'),
  pause_before_upgrade: setting(is.boolean, false, 'Waits for `resume` before a drained node is upgraded.'),
  pause_before_kube_pkg_install: setting(is.boolean, false, 'The same.'),
  pause_after_drain_and_node_upgrade: setting(is.boolean, false, 'Waits for `resume` before each uncordon.'),
  upgrade_node_post_upgrade_confirm: setting(is.boolean, false, 'The same.'),
  upgrade_node_post_upgrade_pause_seconds: setting(is.count, 0, 'Waits this long before each uncordon.'),
  system_upgrade: setting(is.boolean, false, "Updates the system's packages while a node is drained."),
  system_upgrade_reboot: setting(is.oneOf('on-upgrade', 'always', 'never'), 'on-upgrade', 'When it then reboots.'),
};

export const HOOKS = {
  post_upgrade_hooks: setting(is.listOf(is.line), [], "Kubespray's name for `kubeadm_hooks_post_nodes_upgrade`."),
  kubeadm_plugins_dir: setting(is.line, '{{ inventory_dir }}/kubeadm.plugins.d', 'Holds `<plugin>/<hook>/` folders.'),
  kubeadm_hooks_dir: setting(is.line, '{{ inventory_dir }}', 'Holds `kubeadm.<hook>.d/` folders.'),
};

/** Each has a variable, `kubeadm_hooks_<hook>`, that lists files. */
export const HOOK_EVENTS = [
  ...['run', 'init', 'config_update', 'kube_upgrade', 'apiserver_proxy', 'proxy_upgrade_haproxy'].flatMap((step) => [
    `pre_${step}`,
    `post_${step}`,
  ]),
  ...['post_preflight_cp', 'post_preflight_nodes', 'post_first_tasks_cp'],
  ...['cp', 'workers', 'nodes'].flatMap((who) => [
    `early_${who}_upgrade`,
    `pre_${who}_upgrade`,
    `post_${who}_upgrade`,
    `pre_${who}_join`,
    `post_${who}_join`,
  ]),
];
