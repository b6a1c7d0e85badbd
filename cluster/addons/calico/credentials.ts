/** Keys for Typha, the API server and etcd. Each is derived from one that the cluster has, which stays where it is. */
import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { etcdAuthority } from '../../etcd-layout.ts';
import type { JsonObject } from '../../json.ts';
import { KUBERNETES } from '../../layout.ts';
import { Refused } from '../../problem.ts';
import type { Wish } from '../addon.ts';
import { ETCD_SECRET, liveData } from './live.ts';
import type { CalicoInput, CalicoSettings } from './settings.ts';
import { derivedKey, issue, nameOf, subjectOf, type Subject } from './x509.ts';

/** Every control plane has the same, and it outlives restores and new CAs. */
const SEED = `${KUBERNETES.pki}/sa.key`;

export interface Credentials {
  authority: string;
  certificate: string;
  key: string;
}

const BEFORE_THE_CLUSTER: Credentials = { authority: '', certificate: '', key: '' };

export function filesOf({ settings, cluster }: Wish<CalicoSettings>): string[] {
  if (settings.datastore === 'kdd') return settings.typha?.secure || settings.apiServer ? [SEED] : [];
  const { certificate, key } = etcdAuthority(cluster);
  return [certificate, key];
}

function pem(key: KeyObject): string {
  return key.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** From an authority that signs for `service` alone, so that they open nothing else. */
export function ownCredentials(
  { files }: CalicoInput,
  service: string,
  commonName: string,
  use: Subject['use'],
): Credentials {
  const seed = files[SEED];
  if (!seed) return BEFORE_THE_CLUSTER;
  const name = `${service}-ca`;
  const authority = { key: derivedKey(seed, name), name: nameOf(name) };
  const key = derivedKey(seed, commonName);
  return {
    authority: issue(authority, { commonName: name, key: authority.key, use: 'authority' }),
    certificate: issue(authority, { commonName, key, use }),
    key: pem(key),
  };
}

function certificatesIn(text: string): X509Certificate[] {
  return (text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((one) => {
    try {
      return [new X509Certificate(one)];
    } catch {
      return [];
    }
  });
}

export function etcdCredentials(input: CalicoInput): Credentials {
  const paths = etcdAuthority(input.cluster);
  const [trusted, secret] = [input.files[paths.certificate], input.files[paths.key]];
  if (!trusted || !secret) return BEFORE_THE_CLUSTER;
  const signingKey = createPrivateKey(secret);
  const signer = certificatesIn(trusted).find((one) => one.checkPrivateKey(signingKey));
  if (!signer) throw new Refused(`${paths.certificate} has no certificate for the key ${paths.key}.`);
  const key = derivedKey(secret, 'calico');
  const current = certificatesIn(Buffer.from(liveData(input, ETCD_SECRET, 'etcd-cert') ?? '', 'base64').toString());
  const certificate =
    current.find((one) => one.checkPrivateKey(key) && one.verify(signer.publicKey))?.toString() ??
    issue({ key: signingKey, name: subjectOf(signer) }, { commonName: 'calico', key, use: 'client' });
  return { authority: trusted, certificate, key: pem(key) };
}

export function secret(namespace: string, name: string, type: string, stringData: JsonObject): JsonObject {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, type, stringData };
}
