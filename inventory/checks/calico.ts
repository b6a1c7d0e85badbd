import { isTooNew } from '../../cluster/addons/calico/manifests.ts';
import { same } from '../../cluster/json.ts';
import { KUBESPRAY_DEFAULTS } from '../kubespray/names.ts';
import type { Scope } from '../scope.ts';
import { CALICO } from '../variables/calico.ts';
import { objectName } from '../variables/kinds.ts';
import { checkRenamed, checkVersion, type Severity } from './addon-rules.ts';

const IN_KERNEL = 'Linux has WireGuard from 5.6 on. On an older one, install it yourself.';
const BY_TAG = 'To pin an image, add @sha256:… to its tag.';

/** Kubespray's variables that Keelson has no use for, each with the reason. */
const WITHOUT_USE: Record<string, string> = {
  calico_baremetal_nodename: "Calico takes each Node's name, in Kubespray too.",
  calico_cert_dir: "Calico's certificates are in Secrets.",
  calico_ipv4pool_ipip: 'Set calico_ipip_mode.',
  calico_kubeconfig_wait_timeout: "Keelson waits for Calico's pods.",
  calico_node_ignorelooserpf: 'Felix no longer has that setting.',
  calico_pool_ipv6_conf: 'Kubespray only tests whether it is defined. Set calico_pool_cidr_ipv6 and the like.',
  calico_wireguard_packages: IN_KERNEL,
  calico_wireguard_repo: IN_KERNEL,
  calico_apiserver_digest_checksum: BY_TAG,
  calico_cni_digest_checksum: BY_TAG,
  calico_node_digest_checksum: BY_TAG,
  calico_policy_digest_checksum: BY_TAG,
  calico_typha_digest_checksum: BY_TAG,
};

const IPAM = ['calico_ipam_strictaffinity', 'calico_ipam_autoallocateblocks', 'calico_ipam_maxblocksperhost'] as const;

function changedIpam(scope: Scope): (typeof IPAM)[number][] {
  return IPAM.filter((name) => scope.get(name) !== CALICO[name].defaults.kubespray);
}

function checkUnused(scope: Scope): void {
  for (const [name, remedy] of Object.entries(WITHOUT_USE)) {
    for (const { raw, origin } of scope.source.definitions.uses.get(name)?.keys() ?? []) {
      if (!raw || same(raw, KUBESPRAY_DEFAULTS[name])) continue;
      scope.reader.findings.add({ severity: 'warning', message: `${name} has no effect.`, remedy, ...origin });
    }
  }
}

function checkDatastore(scope: Scope, severity: Severity): void {
  const useKdd = 'Set calico_datastore: kdd, or turn it off.';
  if (scope.get('calico_datastore') === 'kdd') return checkIpam(scope);
  for (const name of ['calico_apiserver_enabled', 'typha_enabled'] as const) {
    if (scope.get(name)) scope.report(severity, name, `${name} is true, and calico_datastore is not kdd.`, useKdd);
  }
  if (scope.get('calico_ipam_host_local')) {
    scope.lacks('calico_ipam_host_local', "Under etcd, Calico cannot route nodes' shares of the range.", useKdd);
  }
  for (const name of changedIpam(scope)) {
    const message = `${name} has no effect under etcd, in Kubespray either.`;
    scope.report('warning', name, message, 'Use calicoctl ipam configure.');
  }
}

/** calicoctl refuses these, and the CRD does not. */
function checkIpam(scope: Scope): void {
  if (scope.get('calico_ipam_strictaffinity')) return;
  for (const name of changedIpam(scope)) {
    const message = `Calico supports ${name} only with calico_ipam_strictaffinity.`;
    scope.report('warning', name, message, 'Set calico_ipam_strictaffinity: true.');
  }
}

export function checkCalico(scope: Scope, severity: Severity): void {
  checkVersion(scope, severity, 'calico_version', '3.27.0');
  const version = scope.get('calico_version');
  if (version !== undefined && isTooNew(version)) {
    scope.lacks('calico_version', `Keelson does not know the manifests of Calico ${version}.`, 'Use 3.27 to 3.32.');
  }
  if (!objectName.schema.safeParse(scope.get('calico_pool_name')).success) {
    scope.lacks('calico_pool_name', 'Calico takes no pool of that name.', `Make it ${objectName.expects}.`);
  }
  if (scope.get('typha_secure') && !scope.get('typha_enabled')) {
    scope.report('warning', 'typha_secure', 'typha_secure has no effect without Typha.', 'Set typha_enabled: true.');
  }
  checkDatastore(scope, severity);
  checkUnused(scope);
  checkRenamed(scope, severity, {
    ipip: 'calico_ipip_mode',
    ipip_mode: 'calico_ipip_mode',
    calcio_ipam_autoallocateblocks: 'calico_ipam_autoallocateblocks',
  });
}
