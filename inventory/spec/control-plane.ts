import { merge } from '../../cluster/json.ts';
import type { ComponentSettings, ControlPlaneSettings, Flags, HostVolume } from '../../cluster/spec.ts';
import { osFamilyOf } from '../facts.ts';
import type { HostScope } from '../scope.ts';
import type { Component } from '../variables/variable.ts';
import { authorizationOf, tokensOf, withAuthenticationFile } from './access.ts';
import { admissionOf } from './admission.ts';
import { auditOf } from './audit.ts';
import { lifted } from './cluster-config.ts';
import { combine, CONFIG_DIR, configFile, mount } from './files.ts';
import type { Surroundings } from './host.ts';
import { nodeRangeFlags } from './network.ts';
import { filteredAddress } from './node-addresses.ts';
import { featureGatesOf, isEmpty, passedFlags, present } from './passed.ts';

const NAMES = {
  apiServer: {
    gates: 'kube_apiserver_feature_gates',
    flags: 'kube_kubeadm_apiserver_extra_args',
    volumes: 'apiserver_extra_volumes',
  },
  controllerManager: {
    gates: 'kube_controller_feature_gates',
    flags: 'kube_kubeadm_controller_extra_args',
    volumes: 'controller_manager_extra_volumes',
  },
  scheduler: {
    gates: 'kube_scheduler_feature_gates',
    flags: 'kube_kubeadm_scheduler_extra_args',
    volumes: 'scheduler_extra_volumes',
  },
} as const;

const CA_FOLDERS = new Map([
  ['Debian', ['/usr/share/ca-certificates']],
  ['Flatcar', ['/usr/share/ca-certificates']],
  ['RedHat', ['/etc/pki/tls', '/etc/pki/ca-trust']],
]);

function ownFlags(scope: HostScope, component: Component): Flags {
  return { ...scope.get(NAMES[component].flags), ...lifted(scope, `${component}.extraArgs`) };
}

/** The table's flags, then the features' parts, then whatever the user adds. */
function componentOf(scope: HostScope, component: Component, ...parts: Parameters<typeof combine>): ComponentSettings {
  const gates = Object.entries(featureGatesOf(scope, NAMES[component].gates)).map((gate) => gate.join('='));
  const own = ownFlags(scope, component);
  // Kubespray passes both flags, and the component merges them.
  const allGates = [gates, own['feature-gates'] ?? []].flat().join(',');
  const volumes = [...scope.get(NAMES[component].volumes), ...(lifted(scope, `${component}.extraVolumes`) ?? [])];
  const fromKubeadm = new Set<unknown>(volumes.slice(scope.get(NAMES[component].volumes).length));
  return combine({ flags: passedFlags(scope, component) }, ...parts, {
    flags: { ...own, ...(allGates && { 'feature-gates': allGates }) },
    volumes: volumes.map((volume): HostVolume => {
      const { writable, readOnly, ...rest } = volume;
      // A volume is read-only by default in Kubespray, and writable in kubeadm.
      return { ...rest, readOnly: readOnly ?? !(writable ?? fromKubeadm.has(volume)) };
    }),
  });
}

function caVolumes(scope: HostScope): HostVolume[] {
  const machine = scope.source.machines?.get(scope.host);
  const folders = scope.get('ssl_ca_dirs') ?? (machine && CA_FOLDERS.get(osFamilyOf(machine))) ?? [];
  return folders.map((path) =>
    mount(
      path
        .slice(1)
        .toLowerCase()
        .replace(/[^a-z\d]+/g, '-'),
      path,
      'DirectoryOrCreate',
    ),
  );
}

function apiServerOf(scope: HostScope, { cluster }: Surroundings): ComponentSettings {
  const settings = componentOf(
    scope,
    'apiServer',
    { volumes: caVolumes(scope) },
    scope.get('kubelet_rotate_server_certificates') === true && {
      flags: { 'kubelet-certificate-authority': `${cluster.certDir}/ca.crt` },
    },
    tokensOf(scope, cluster),
    authorizationOf(scope),
    admissionOf(scope, cluster.versions.kubernetes, ownFlags(scope, 'apiServer')),
    auditOf(scope),
    scope.get('kube_apiserver_tracing') &&
      configFile('tracing-config-file', `${CONFIG_DIR}/tracing/apiserver-tracing.yaml`, {
        apiVersion: 'apiserver.config.k8s.io/v1beta1',
        kind: 'TracingConfiguration',
        endpoint: scope.get('kube_apiserver_tracing_endpoint'),
        samplingRatePerMillion: scope.get('kube_apiserver_tracing_sampling_rate_per_million'),
      }),
  );
  return withAuthenticationFile(scope, cluster, settings);
}

function schedulerFile(scope: HostScope): ComponentSettings | undefined {
  const leaderElection = present({
    leaseDuration: scope.get('kube_scheduler_leader_elect_lease_duration'),
    renewDeadline: scope.get('kube_scheduler_leader_elect_renew_deadline'),
    ...scope.get('kube_scheduler_leader_elect_extra_opts'),
  });
  const fields = present({
    leaderElection,
    clientConnection: scope.get('kube_scheduler_client_conn_extra_opts'),
    extenders: scope.get('kube_scheduler_extenders'),
    profiles: scope.get('kube_scheduler_profiles'),
    ...scope.get('kube_scheduler_config_extra_opts'),
  });
  if (isEmpty(fields)) return undefined;
  // With a file, the scheduler ignores its --kubeconfig and --profiling flags.
  const header = present({
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig: `${CONFIG_DIR}/scheduler.conf` },
    enableProfiling: scope.get('kube_profiling'),
  });
  return configFile('config', `${CONFIG_DIR}/kubescheduler-config.yaml`, merge(header, fields));
}

export function controlPlaneOf(scope: HostScope, around: Surroundings): ControlPlaneSettings {
  const boundTo = (filter: 'kube_controller_manager_bind_cidr' | 'kube_scheduler_bind_cidr'): { flags: Flags } => {
    const address = filteredAddress(scope, filter, 'kube_control_plane_cidr');
    return { flags: address === undefined ? {} : { 'bind-address': address } };
  };
  const bindAddress = scope.get('kube_apiserver_bind_address');
  return {
    bindAddress: bindAddress === '::' || bindAddress === '0.0.0.0' ? undefined : bindAddress,
    advertiseAddress:
      scope.get('kube_apiserver_address') ??
      filteredAddress(scope, 'kube_apiserver_advertise_cidr', 'kubeadm_api_advertise_cidr', 'kube_control_plane_cidr'),
    apiServer: apiServerOf(scope, around),
    controllerManager: componentOf(scope, 'controllerManager', boundTo('kube_controller_manager_bind_cidr'), {
      flags: nodeRangeFlags(around.scope, around.subnets, ownFlags(scope, 'controllerManager')),
    }),
    scheduler: componentOf(scope, 'scheduler', boundTo('kube_scheduler_bind_cidr'), schedulerFile(scope)),
  };
}
