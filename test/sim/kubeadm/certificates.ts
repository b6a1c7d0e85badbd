/** The certificates and kubeconfigs that kubeadm makes, keeps and renews. */
import { posix } from 'node:path';
import { clusterServer, localServer, milliseconds, serviceAddress, type Configuration } from './configuration.ts';
import { embedded, kubeconfigText, parseKubeconfig } from './kubeconfig.ts';
import { certificatesIn, isPair, issue, newKey, publicKeyOf, toPem, whyDistrusted } from './pki.ts';
import type { Pair, Profile } from './pki.ts';
import { fail, minorOf, ROOT, type Run } from './run.ts';

const ADMINS = ['kubeadm:cluster-admins'];

/** By kubeadm's names, each with the one that signs it, in the order in which they are made. */
const SIGNERS: Record<string, string | undefined> = {
  ca: undefined,
  apiserver: 'ca',
  'apiserver-kubelet-client': 'ca',
  'front-proxy-ca': undefined,
  'front-proxy-client': 'front-proxy-ca',
  'etcd-ca': undefined,
  'etcd-server': 'etcd-ca',
  'etcd-peer': 'etcd-ca',
  'etcd-healthcheck-client': 'etcd-ca',
  'apiserver-etcd-client': 'etcd-ca',
};

export const CERTIFICATES = Object.keys(SIGNERS);
export const KUBECONFIGS = ['admin', 'super-admin', 'kubelet', 'controller-manager', 'scheduler'];
export const RENEWABLE = [
  ...CERTIFICATES.filter((name) => SIGNERS[name]),
  ...KUBECONFIGS.filter((name) => name !== 'kubelet').map((name) => `${name}.conf`),
];

function profileOf(configuration: Configuration, name: string): Profile {
  const { cluster, node } = configuration;
  const own = [node.nodeRegistration.name, node.localAPIEndpoint.advertiseAddress];
  if (SIGNERS[name] === undefined) return { commonName: name === 'ca' ? 'kubernetes' : name, isAuthority: true };
  if (name === 'etcd-server' || name === 'etcd-peer')
    return { commonName: own[0]!, names: [...own, 'localhost', '127.0.0.1', '::1'], usages: ['server', 'client'] };
  if (name !== 'apiserver') {
    const commonName = name === 'front-proxy-client' ? name : `kube-${name}`;
    return { commonName, groups: name === 'apiserver-kubelet-client' ? ADMINS : [], usages: ['client'] };
  }
  const services = ['', '.default', '.default.svc', `.default.svc.${cluster.networking.dnsDomain}`];
  const names = new Set([
    ...[...own, ...services.map((suffix) => `kubernetes${suffix}`), serviceAddress(cluster, 1)],
    ...[new URL(clusterServer(configuration)).hostname, ...(cluster.apiServer.certSANs ?? [])],
  ]);
  return { commonName: 'kube-apiserver', names: [...names], usages: ['server'] };
}

function stemOf({ cluster }: Configuration, name: string): string {
  return `${cluster.certificatesDir}/${name.replace(/^etcd-/, 'etcd/')}`;
}

function authority(run: Run, configuration: Configuration, name: string): Pair {
  const stem = stemOf(configuration, name);
  const certificate = certificatesIn(run.text(`${stem}.crt`) ?? '')[0]?.pem ?? '';
  const pair = { certificate, key: run.text(`${stem}.key`) ?? '' };
  return isPair(pair) ? pair : fail(`couldn't load the certificate authority ${stem}.crt with its key`);
}

function sign(run: Run, configuration: Configuration, profile: Profile, signer: string): Pair {
  const life = milliseconds(configuration.cluster.certificateValidityPeriod);
  return issue(profile, authority(run, configuration, signer), life);
}

async function writePair(run: Run, stem: string, { certificate, key }: Pair): Promise<void> {
  run.write(`${stem}.key`, key);
  await run.reach(`certs/write ${posix.basename(stem)}.crt`);
  run.write(`${stem}.crt`, certificate, 0o644);
}

export async function ensureCertificate(run: Run, configuration: Configuration, name: string): Promise<void> {
  if (configuration.cluster.etcd.external && name.includes('etcd')) return;
  const [stem, signer] = [stemOf(configuration, name), SIGNERS[name]];
  const found = run.text(`${stem}.crt`);
  if (found === undefined && run.text(`${stem}.key`) === undefined) {
    run.say(`[certs] Generating "${name.replace(/^etcd-/, 'etcd/')}" certificate and key`);
    const [profile, life] = [profileOf(configuration, name), configuration.cluster.caCertificateValidityPeriod];
    const pair = signer ? sign(run, configuration, profile, signer) : issue(profile, undefined, milliseconds(life));
    return writePair(run, stem, pair);
  }
  if (certificatesIn(found ?? '').length === 0) fail(`failure loading ${name} certificate: couldn't load ${stem}.crt`);
  const flaw = signer && whyDistrusted(found ?? '', authority(run, configuration, signer).certificate);
  if (flaw) fail(`[certs] certificate ${name} not signed by CA certificate ${signer}: ${flaw}`);
  run.say(`[certs] Using existing ${name} ${signer ? 'certificate and key on disk' : 'certificate authority'}`);
}

export async function ensureServiceAccountKey(run: Run, { cluster }: Configuration): Promise<void> {
  const stem = `${cluster.certificatesDir}/sa`;
  const found = run.text(`${stem}.key`);
  if (found?.includes('PRIVATE KEY')) return run.say('[certs] Using the existing "sa" key');
  if (found !== undefined) fail(`file ${stem}.key existed but it could not be loaded properly`);
  const key = newKey();
  run.write(`${stem}.key`, key);
  await run.reach('certs/write sa.pub');
  run.write(`${stem}.pub`, toPem('PUBLIC KEY', publicKeyOf(key)));
}

export function kubeconfigFor(run: Run, configuration: Configuration, server: string, holder: Profile): string {
  const { certificate, key } = sign(run, configuration, { ...holder, usages: ['client'] }, 'ca');
  const cluster = { server, authorities: authority(run, configuration, 'ca').certificate };
  const user = { 'client-certificate-data': embedded(certificate), 'client-key-data': embedded(key) };
  return kubeconfigText(cluster, configuration.cluster.clusterName, holder.commonName, user);
}

/** From 1.33 a control plane's kubelet talks to its own API server. */
export function kubeletIsLocal(run: Run): boolean {
  return minorOf(run.version) >= 33;
}

export function ensureKubeconfig(run: Run, configuration: Configuration, name: string): void {
  const path = `${ROOT}/${name}.conf`;
  const found = run.text(path);
  if (found !== undefined) {
    const { authorities } = parseKubeconfig(run.host.disk, found) ?? fail(`failed to load kubeconfig file ${path}`);
    if (whyDistrusted(authority(run, configuration, 'ca').certificate, authorities))
      fail(`a kubeconfig file "${path}" exists already but has got the wrong CA cert`);
    return run.say(`[kubeconfig] Using existing kubeconfig file: "${path}"`);
  }
  const holders: Record<string, Profile> = {
    admin: { commonName: 'kubernetes-admin', groups: ADMINS },
    'super-admin': { commonName: 'kubernetes-super-admin', groups: ['system:masters'] },
    kubelet: { commonName: `system:node:${configuration.node.nodeRegistration.name}`, groups: ['system:nodes'] },
  };
  const isLocal = name === 'kubelet' ? kubeletIsLocal(run) : !name.endsWith('admin');
  const server = isLocal ? localServer(configuration) : clusterServer(configuration);
  run.say(`[kubeconfig] Writing "${name}.conf" kubeconfig file`);
  run.write(path, kubeconfigFor(run, configuration, server, holders[name] ?? { commonName: `system:kube-${name}` }));
}

/** With the names that it has, and a new key. A kubeconfig then trusts only the CA that signed. */
export async function renew(run: Run, configuration: Configuration, name: string): Promise<void> {
  const signer = SIGNERS[name];
  const path = signer ? `${stemOf(configuration, name)}.crt` : `${ROOT}/${name}`;
  const text = run.text(path);
  if (text === undefined) return run.say(`MISSING! ${name}`);
  if (run.text(`${stemOf(configuration, signer ?? 'ca')}.key`) === undefined)
    return run.say(`Detected external ${signer ?? 'ca'}, ${name} can't be renewed`);
  const pem = signer ? text : parseKubeconfig(run.host.disk, text)?.certificate;
  const old = certificatesIn(pem ?? '')[0] ?? fail(`failed to load existing certificate ${name}`);
  const pair = sign(run, configuration, old, signer ?? 'ca');
  const fields: Record<string, string> = {
    'certificate-authority': authority(run, configuration, signer ?? 'ca').certificate,
    'client-certificate': pair.certificate,
    'client-key': pair.key,
  };
  const renewed = (_: string, field: string): string => `${field}-data: ${embedded(fields[field]!)}`;
  if (signer) await writePair(run, stemOf(configuration, name), pair);
  else run.write(path, text.replace(/(certificate-authority|client-certificate|client-key)-data:.*/g, renewed));
  run.say(`certificate ${name} renewed`);
}
