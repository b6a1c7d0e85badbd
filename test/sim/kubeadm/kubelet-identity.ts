/** A kubelet's certificates: those that it finds, and those that it asks for. */
import { connectApi } from '../api/client.ts';
import type { Host } from '../host.ts';
import { Crash, type Process } from '../process.ts';
import { signerFor } from './controllers.ts';
import { flagOf } from './flags.ts';
import { kubeconfigText, readKubeconfig, type Credentials } from './kubeconfig.ts';
import { certificatesIn, issue, type Pair } from './pki.ts';
import { KUBELET } from './run.ts';

const PKI = `${KUBELET}/pki`;
export const CLIENT_PEM = `${PKI}/kubelet-client-current.pem`;

export interface Identity {
  /** As they were at its start. With no certificate, they hold a join token. */
  credentials: Credentials;
  /** The name of a request that nobody has signed yet. */
  request?: string;
}

function store({ disk }: Host, { certificate, key }: Pair): string {
  const path = `${PKI}/kubelet-client-${new Date().toISOString().slice(0, 19).replace(/\D/g, '-')}.pem`;
  disk.put(path, certificate + key, 0o600);
  disk.remove(CLIENT_PEM);
  disk.link(CLIENT_PEM, path);
  return certificate + key;
}

const isCurrent = (pem = ''): boolean => (certificatesIn(pem)[0]?.ends ?? 0) > Date.now();

/** A kubelet that rotates its certificate prefers the one in its store to that of its kubeconfig. */
export function loadIdentity(host: Host, process: Process, rotates: boolean): Identity {
  const [path = '', bootstrapPath = ''] = ['kubeconfig', 'bootstrap-kubeconfig'].map((flag) => flagOf(process, flag));
  const [own, stored] = [readKubeconfig(host.disk, path), host.disk.text(CLIENT_PEM)];
  if (own?.certificate && own.key && isCurrent(own.certificate)) {
    if (!rotates) return { credentials: own };
    const pem = stored ?? store(host, { certificate: own.certificate, key: own.key });
    return { credentials: { ...own, certificate: pem, key: pem } };
  }
  const joiner = readKubeconfig(host.disk, bootstrapPath);
  if (joiner === undefined)
    throw new Crash(`failed to run Kubelet: unable to load bootstrap kubeconfig ${bootstrapPath}`);
  const files = { 'client-certificate': CLIENT_PEM, 'client-key': CLIENT_PEM };
  host.disk.put(path, kubeconfigText(joiner, 'default-cluster', 'default-auth', files), 0o600);
  const { server, authorities } = joiner;
  return { credentials: isCurrent(stored) ? { server, authorities, certificate: stored, key: stored } : joiner };
}

export function isAging({ credentials }: Identity): boolean {
  const [held] = certificatesIn(credentials.certificate ?? '');
  return held === undefined || Date.now() > held.starts + 0.8 * (held.ends - held.starts);
}

/** The request carries no key: the certificate is made at once when there is a signer. */
export function askForCertificate(host: Host, identity: Identity, node: string): void {
  const api = connectApi(host, identity.credentials);
  const [kind, signerName] = ['CertificateSigningRequest', 'kubernetes.io/kube-apiserver-client-kubelet'];
  if (identity.request === undefined || !api.find(kind, identity.request)) {
    const spec = { signerName, request: '', usages: ['digital signature', 'client auth'] };
    const request = { apiVersion: 'certificates.k8s.io/v1', kind, metadata: { generateName: 'csr-' }, spec };
    identity.request = api.create(request).metadata.name;
  }
  const signer = signerFor(host, api.servers, identity.request);
  if (signer === undefined) return;
  api.patch(kind, identity.request, undefined, { status: { conditions: [{ type: 'Approved', status: 'True' }] } });
  const holder = { commonName: `system:node:${node}`, groups: ['system:nodes'] };
  const pem = store(host, issue({ ...holder, usages: ['client'] }, signer));
  const { server, authorities } = identity.credentials;
  Object.assign(identity, { credentials: { server, authorities, certificate: pem, key: pem }, request: undefined });
}

export function ensureServingCertificate({ disk }: Host, node: string): void {
  if (disk.stat(`${PKI}/kubelet.crt`) && disk.stat(`${PKI}/kubelet.key`)) return;
  const commonName = `${node}@${Math.floor(Date.now() / 1000)}`;
  const { certificate, key } = issue({ commonName, names: [node], usages: ['server'] });
  disk.put(`${PKI}/kubelet.crt`, certificate);
  disk.put(`${PKI}/kubelet.key`, key, 0o600);
}
