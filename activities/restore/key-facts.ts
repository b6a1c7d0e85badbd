import { ETCD_PKI_FOLDER, PKI_FOLDER } from '../../cluster/backup/manifest.ts';
import { missedRestore } from '../../cluster/backup/missed.ts';
import type { Facts } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import type { KeyFacts } from '../../cluster/planner/restore.ts';
import { Refused } from '../../cluster/problem.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import type { ClusterSpec, HostSpec, Spec } from '../../cluster/spec.ts';
import { CLUSTER_CA, ENCRYPTION, keyPaths, readKeys, type Keys } from '../backup/keys.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { remote, together, type Attempt } from '../session.ts';

const AUTHORITIES = [CLUSTER_CA, `${PKI_FOLDER}etcd/ca.crt`, `${ETCD_PKI_FOLDER}ca.pem`];

interface Holding {
  host: HostSpec;
  keys: Keys;
  /** The paths of the cluster's keys that it should have, and has not. */
  lacking: string[];
  /** Its own files that are missing or expired. */
  spent: string[];
}

async function holdingOf(attempt: Attempt, cluster: ClusterSpec, host: HostSpec): Promise<Holding> {
  const paths = keyPaths(cluster, host);
  if (isNode(host)) paths.set(CLUSTER_CA, `${KUBERNETES.pki}/ca.crt`);
  const { controlPlane } = host.roles;
  const certificates = etcdDeployment(cluster).certificates(host);
  const dated = [
    ...certificates.map((one) => one.certificate),
    ...(controlPlane ? [`${KUBERNETES.pki}/apiserver.crt`] : []),
  ];
  const plain = controlPlane ? [KUBERNETES.adminKubeconfig, KUBERNETES.kubeletKubeconfig] : [];
  const own = sh`for path in ${dated}; do openssl x509 -noout -checkend 0 -in "$path" &>/dev/null || echo "$path"; done
for path in ${plain}; do [[ -s $path ]] || echo "$path"; done`;
  const keys = await readKeys(remote(attempt, host), paths);
  const spent = dated.length > 0 ? await remote(attempt, host).read('check its certificates', own) : '';
  const lacking = [...paths].filter(([name]) => !keys.has(name)).map(([, path]) => path);
  return { host, keys, lacking, spent: spent.split('\n').filter(Boolean) };
}

/** During a rotation the file holds two, and the first is the one that signs. */
function trusts(bundle: string, authority = ''): boolean {
  const bare = (pem: string): string => pem.replace(/\s/g, '');
  return bare(bundle).includes(bare(authority.split('-----END')[0] ?? ''));
}

function secretsIn(configuration = ''): string[] {
  return [...configuration.matchAll(/\bsecret"?: *["']?([\w+/=]+)/g)].map(([, secret = '']) => secret);
}

function flawOf({ keys, lacking, spent }: Holding, chosen: Keys): string | undefined {
  if (lacking.length > 0) return `it lacks ${lacking[0]}`;
  if (spent.length > 0) return `${spent[0]} is missing or has expired`;
  const stranger = [...keys].some(([name, pem]) => AUTHORITIES.includes(name) && !trusts(pem, chosen.get(name)));
  return stranger ? 'it trusts another CA than the restored cluster has' : undefined;
}

export async function readKeyFacts(
  attempt: Attempt,
  spec: Spec,
  hosts: Facts['hosts'],
  saved: Keys,
): Promise<KeyFacts> {
  const members = spec.hosts.filter(({ name }) => hosts.get(name)?.state === 'member');
  const holdings = await together(members.map((host) => holdingOf(attempt, spec.cluster, host)));
  const stale = missedRestore(spec.hosts, hosts);
  const whole = holdings.filter(({ host, lacking }) => lacking.length === 0 && !stale.includes(host));
  const donors = [
    ...new Set((['controlPlane', 'etcd'] as const).flatMap((role) => whole.find(({ host }) => host.roles[role]) ?? [])),
  ];
  // An etcd host that is also a worker has the cluster's CA without its key, and gives neither.
  const given = donors.flatMap(({ host, keys }) =>
    [...keys].filter(([name]) => keyPaths(spec.cluster, host).has(name)),
  );
  const chosen: Keys = new Map([...saved, ...given]);
  const needed = keyPaths(spec.cluster, { roles: { controlPlane: true, etcd: true, worker: false } });
  const absent = [...needed.keys()].find((name) => !chosen.has(name));
  if (absent !== undefined) {
    throw new Refused(
      `The inventory's cluster needs ${absent}, which the backup lacks. Set \`etcd_deployment_type\` and \`kube_encrypt_secret_data\` as they were.`,
    );
  }
  const unfit = holdings.flatMap((holding) =>
    [flawOf(holding, chosen) ?? []].flat().map((flaw) => [holding.host.name, flaw] as const),
  );
  return {
    donors: donors.map(({ host }) => host.name),
    unfit: new Map(unfit),
    secretsReadable: secretsIn(saved.get(ENCRYPTION)).every((one) => secretsIn(chosen.get(ENCRYPTION)).includes(one)),
  };
}
