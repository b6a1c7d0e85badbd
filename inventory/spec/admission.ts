import type { JsonObject } from '../../cluster/json.ts';
import { minorOf } from '../../cluster/releases.ts';
import type { ComponentSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { combine, CONFIG_DIR, configFile } from './files.ts';
import { present } from './passed.ts';

function podSecurity(scope: Scope, kubernetes: string | undefined): JsonObject | undefined {
  if (!scope.get('kube_pod_security_use_default')) return undefined;
  const levels = (['enforce', 'audit', 'warn'] as const).flatMap((mode) => [
    [mode, scope.get(`kube_pod_security_default_${mode}`)],
    [
      `${mode}-version`,
      scope.get(`kube_pod_security_default_${mode}_version`) ?? (kubernetes ? `v${minorOf(kubernetes)}` : 'latest'),
    ],
  ]);
  return {
    apiVersion: 'pod-security.admission.config.k8s.io/v1',
    kind: 'PodSecurityConfiguration',
    defaults: Object.fromEntries(levels) as JsonObject,
    exemptions: {
      usernames: scope.get('kube_pod_security_exemptions_usernames'),
      runtimeClasses: scope.get('kube_pod_security_exemptions_runtime_class_names'),
      namespaces: scope.get('kube_pod_security_exemptions_namespaces'),
    },
  };
}

function eventRateLimit(scope: Scope): JsonObject | undefined {
  const limits = Object.values(scope.get('kube_apiserver_admission_event_rate_limits'));
  if (limits.length === 0) return undefined;
  return {
    apiVersion: 'eventratelimit.admission.k8s.io/v1alpha1',
    kind: 'Configuration',
    limits: limits.map(({ cache_size, ...limit }) => present({ ...limit, cacheSize: cache_size })),
  };
}

function podNodeSelector(scope: Scope): JsonObject | undefined {
  const selector = scope.get('kube_apiserver_admission_plugins_podnodeselector_default_node_selector');
  return selector ? { podNodeSelectorPluginConfig: { clusterDefaultNodeSelector: selector } } : undefined;
}

function resourceQuota(scope: Scope): JsonObject | undefined {
  const limitedResources = scope.get('kube_resource_quota_limited_resources');
  if (limitedResources.length === 0) return undefined;
  return { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'ResourceQuotaConfiguration', limitedResources };
}

export function admissionOf(
  scope: Scope,
  kubernetes: string | undefined,
  ownFlags: ComponentSettings['flags'],
): ComponentSettings {
  const enabled = scope.get('kube_apiserver_enable_admission_plugins');
  for (const name of (scope.get('kube_apiserver_disable_admission_plugins') ?? []).filter((one) =>
    enabled.includes(one),
  )) {
    const message = `The admission plugin ${name} is both enabled and disabled.`;
    scope.refuse('kube_apiserver_disable_admission_plugins', message, 'Take it out of one list.');
  }
  if (enabled.includes('PodSecurityPolicy')) {
    const message = 'kube_apiserver_enable_admission_plugins has PodSecurityPolicy, which Kubernetes has removed.';
    scope.refuse('kube_apiserver_enable_admission_plugins', message, 'Use PodSecurity in its place.');
  }
  const writesFile = scope.get('kube_apiserver_admission_control_config_file');
  const configurations = {
    EventRateLimit: eventRateLimit(scope),
    PodSecurity: podSecurity(scope, kubernetes),
    PodNodeSelector: podNodeSelector(scope),
    ResourceQuota: resourceQuota(scope),
  };
  const plugins = Object.entries(configurations).flatMap(([name, configuration]) =>
    configuration && writesFile && enabled.includes(name) ? [{ name, configuration }] : [],
  );
  // The API server does not start with either of these unless it has a configuration for it.
  for (const name of ['EventRateLimit', 'ImagePolicyWebhook'].filter((name) => enabled.includes(name))) {
    if ('admission-control-config-file' in ownFlags || plugins.some((plugin) => plugin.name === name)) continue;
    const remedy =
      name === 'EventRateLimit'
        ? 'Set kube_apiserver_admission_event_rate_limits, and kube_apiserver_admission_control_config_file: true.'
        : 'Name a file of your own as admission-control-config-file in kube_kubeadm_apiserver_extra_args.';
    scope.refuse(
      'kube_apiserver_enable_admission_plugins',
      `kube_apiserver_enable_admission_plugins has ${name}, with no configuration.`,
      remedy,
    );
  }
  if (configurations.PodSecurity && !plugins.some(({ name }) => name === 'PodSecurity')) {
    const remedy =
      'Add PodSecurity to kube_apiserver_enable_admission_plugins, and set kube_apiserver_admission_control_config_file: true.';
    scope.report(
      'warning',
      'kube_pod_security_use_default',
      'kube_pod_security_use_default has no effect, in Kubespray either.',
      remedy,
    );
  }
  const document = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins };
  return combine(
    enabled.length > 0 && { flags: { 'enable-admission-plugins': enabled.join(',') } },
    plugins.length > 0 &&
      configFile('admission-control-config-file', `${CONFIG_DIR}/admission-controls/admission-controls.yaml`, document),
  );
}
