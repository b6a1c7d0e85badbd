/** What no host can make anew: the authorities, the key of service accounts, and the key for encryption at rest. */
import { ETCD_PKI_FOLDER, PKI_FOLDER } from '../../cluster/backup/manifest.ts';
import { etcdAuthority } from '../../cluster/etcd-layout.ts';
import { KUBERNETES, SHARED_PKI } from '../../cluster/layout.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import { put } from '../host/files.ts';
import type { Remote } from '../remote.ts';

/** By their names in a backup. */
export type Keys = Map<string, string>;

export const CLUSTER_CA = `${PKI_FOLDER}ca.crt`;
export const ENCRYPTION = `${PKI_FOLDER}secrets_encryption.yaml`;

/** The paths of those that this host should have, by their names in a backup. A backup chooses no path of its own. */
export function keyPaths(cluster: ClusterSpec, { roles }: Pick<Peer, 'roles'>): Map<string, string> {
  const service = cluster.etcd.deployment === 'host';
  const unused = (name: string): boolean =>
    (service && name.startsWith('etcd/')) || (!cluster.encryption && PKI_FOLDER + name === ENCRYPTION);
  const shared = roles.controlPlane ? SHARED_PKI.filter((name) => !unused(name)) : [];
  const paths = new Map(shared.map((name) => [PKI_FOLDER + name, `${KUBERNETES.pki}/${name}`]));
  const { certificate, key } = etcdAuthority(cluster);
  if (service && (roles.etcd || roles.controlPlane)) paths.set(`${ETCD_PKI_FOLDER}ca.pem`, certificate);
  if (service && roles.etcd) paths.set(`${ETCD_PKI_FOLDER}ca-key.pem`, key);
  return paths;
}

/** Leaves out what is missing or empty. */
export async function readKeys(host: Remote, paths: ReadonlyMap<string, string>): Promise<Keys> {
  const prints = [...paths].map(
    ([name, path]) => sh`if [[ -s ${path} ]]; then printf '%s\0' ${name}; cat ${path}; printf '\0'; fi`,
  );
  const listing = await host.read("read the cluster's keys", sh`${prints}`);
  return new Map([...listing.matchAll(/([^\0]+)\0([^\0]*)\0/g)].map(([, name = '', content = '']) => [name, content]));
}

/** During a rotation the file holds two CAs. A controller manager as kubeadm sets it up takes only the one that signs. */
export function withSignerAlone(keys: Keys): Keys {
  const [signer = ''] = (keys.get(CLUSTER_CA) ?? '').split(/(?=-----BEGIN)/);
  return new Map(keys).set(CLUSTER_CA, signer);
}

export function writeKeys(paths: ReadonlyMap<string, string>, keys: Keys): Script {
  const writes = [...paths].map(([name, path]) =>
    put({ path, content: keys.get(name) ?? '', mode: /\.(crt|pub)$|\/ca\.pem$/.test(name) ? '0644' : '0600' }),
  );
  return sh`${writes}`;
}
