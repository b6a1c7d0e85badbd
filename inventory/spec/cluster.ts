import { parseCalendar } from '../../cluster/calendar.ts';
import { merge, type JsonObject } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { ClusterSpec, EncryptionSettings, EtcdSettings, KubeadmSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';
import { apiOf } from './api.ts';
import { lifted, unlifted } from './cluster-config.ts';
import { dnsOf } from './dns.ts';
import { downloadsOf, supplyOf } from './downloads.ts';
import { hooksOf } from './hooks.ts';
import { kubeProxyOf, networkOf, skippedPhases, type Subnets } from './network.ts';
import { passedFields, withoutHeader } from './passed.ts';
import { patchDirOf } from './patches.ts';
import { rolloutOf } from './rollout.ts';
import { imagesOf, keepsPatchRelease, versionsOf } from './versions.ts';

function etcdOf(scope: Scope): EtcdSettings {
  const stacked = scope.get('etcd_deployment_type') === 'kubeadm' || scope.get('etcd_kubeadm_enabled');
  const deployment = stacked ? 'stacked' : 'host';
  const eventsCluster = scope.get('etcd_events_cluster_enabled');
  if (eventsCluster && deployment === 'stacked') {
    const message = 'etcd_events_cluster_enabled needs etcd as a service, and etcd_deployment_type is kubeadm.';
    scope.refuse('etcd_events_cluster_enabled', message, 'Set etcd_deployment_type: host, or turn it off.');
  }
  if (scope.get('etcd_events_cluster_setup') && !eventsCluster) {
    const message = 'etcd_events_cluster_setup asks for a second etcd cluster that nothing would use.';
    scope.refuse('etcd_events_cluster_setup', message, 'Set etcd_events_cluster_enabled: true, or remove it.');
  }
  if (at(scope.get('cluster_config'), ['etcd', 'external'])) {
    const message = 'Keelson cannot use an etcd that it does not run (cluster_config.etcd.external).';
    scope.lacks('cluster_config', message, 'Put its hosts in the group etcd, and set etcd_deployment_type: host.');
  }
  const names = [...(scope.get('etcd_cert_alt_names') ?? []), ...(scope.get('etcd_cert_alt_ips') ?? [])];
  return {
    deployment,
    ...(names.length > 0 && { certificateNames: names }),
    dataDir: lifted(scope, 'etcd.local.dataDir') ?? scope.get('etcd_data_dir'),
    eventsCluster: eventsCluster && deployment === 'host',
  };
}

/** kubeadm issues a stacked member's certificates. */
function etcdNamesOf({ deployment, certificateNames: names }: EtcdSettings): JsonObject {
  if (deployment === 'host' || names === undefined) return {};
  return { etcd: { local: { serverCertSANs: names, peerCertSANs: names } } };
}

function kubeadmOf(scope: Scope, etcd: EtcdSettings): KubeadmSettings {
  return {
    clusterConfig: merge(passedFields(scope, 'kubeadm'), etcdNamesOf(etcd), unlifted(scope)),
    initConfig: withoutHeader(scope.get('init_config')),
    // The add-ons' phases have become `kubeProxy` and `dns.deploy`.
    skipPhases: skippedPhases(scope).filter((phase) => !/^addon\b/.test(phase)),
    ignorePreflightErrors: [...new Set(scope.everywhere('kubeadm_ignore_preflight_errors').flat())],
    patchDir: patchDirOf(scope),
    patchDirAccess: {
      mode: scope.get('kubeadm_patch_dir_mode'),
      owner: scope.get('kubeadm_patch_dir_owner'),
      group: scope.get('kubeadm_patch_dir_group'),
    },
  };
}

function encryptionOf(scope: Scope): EncryptionSettings | undefined {
  if (!scope.get('kube_encrypt_secret_data')) return undefined;
  const provider = scope.get('kube_encryption_algorithm');
  const key = scope.peek('kube_encrypt_token');
  if (provider === 'secretbox' && key && !key.startsWith('<sealed:') && Buffer.byteLength(key) !== 32) {
    scope.refuse('kube_encrypt_token', 'kube_encrypt_token is too short for secretbox.', 'Make it 32 characters long.');
  }
  return { provider, resources: scope.get('kube_encryption_resources'), key: scope.get('kube_encrypt_token') };
}

function renewalCalendarOf(scope: Scope): string | undefined {
  if (!scope.get('auto_renew_certificates')) return undefined;
  const name = 'auto_renew_certificates_systemd_calendar';
  const calendar = scope.get(name);
  try {
    parseCalendar(calendar);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    for (const { message, remedy = '' } of error.problems) scope.refuse(name, `${name}: ${message}`, remedy);
  }
  return calendar;
}

export function clusterOf(scope: Scope, origin: InventoryRequest, subnets: Subnets, nodes: number): ClusterSpec {
  const etcd = etcdOf(scope);
  const packages = scope.get('kubernetes_repository');
  return {
    origin,
    name: lifted(scope, 'clusterName') ?? scope.get('cluster_name'),
    dnsDomain: lifted(scope, 'networking.dnsDomain') ?? scope.get('dns_domain'),
    versions: versionsOf(scope, etcd.deployment),
    ...(keepsPatchRelease(scope) && { keepsPatchRelease: true }),
    downloads: downloadsOf(scope),
    downloadOptions: {
      attempts: Math.max(1, scope.get('download_retries')),
      validateCertificates: scope.get('download_validate_certs'),
      ...supplyOf(scope),
    },
    images: imagesOf(scope),
    binDir: scope.get('bin_dir'),
    certDir: lifted(scope, 'certificatesDir') ?? scope.get('kube_cert_dir'),
    api: apiOf(scope),
    network: networkOf(scope, subnets),
    dns: dnsOf(scope, subnets, nodes),
    etcd,
    kubeProxy: kubeProxyOf(scope),
    kubeadm: kubeadmOf(scope, etcd),
    encryption: encryptionOf(scope),
    certificates: {
      renewalCalendar: renewalCalendarOf(scope),
      renewWithinDays: scope.get('keelson_certs_renew_within_days'),
      approveKubeletServing: scope.get('kubelet_csr_approver_enabled') ?? true,
    },
    rollout: rolloutOf(scope),
    hooks: hooksOf(scope),
    ...(packages && { packageRepository: { entry: packages.repo_url, keyUrl: packages.gpg_url ?? undefined } }),
  };
}
