import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { duplexPair } from 'node:stream';
import { connect, createServer } from 'node:tls';
import { expect, test } from 'vitest';
import { apiServerEdits } from '../../../cluster/addons/calico/api-server.ts';
import { etcdCredentials, ownCredentials, type Credentials } from '../../../cluster/addons/calico/credentials.ts';
import { parseManifest } from '../../../cluster/addons/manifest.ts';
import { edited } from '../../../cluster/addons/patch.ts';
import { at } from '../../../cluster/settings.ts';
import { calico, containerOf, ETCD, etcdAuthorityFiles, inputOf } from './support.ts';

const seeded = (seed: string) => inputOf({}, { files: { '/etc/kubernetes/pki/sa.key': seed } });

/** Gives the client's name, as the server sees it once each has verified the other. */
function handshake(server: Credentials, client: Credentials, servername: string): Promise<unknown> {
  const options = ({ authority, certificate, key }: Credentials) => ({ ca: authority, cert: certificate, key });
  const [near, far] = duplexPair();
  return new Promise((resolve, reject) => {
    createServer({ ...options(server), requestCert: true }, (socket) => resolve(socket.getPeerCertificate().subject.CN))
      .on('tlsClientError', reject)
      .emit('connection', far);
    connect({ ...options(client), socket: near, servername }).on('error', reject);
  });
}

test("Typha and calico-node trust each other, and not another cluster's", async () => {
  const [ours, theirs] = [await seeded('ours'), await seeded('theirs')];
  const server = ownCredentials(ours, 'typha', 'typha-server', 'server');
  const client = ownCredentials(ours, 'typha', 'typha-client', 'client');
  expect(await handshake(server, client, 'typha-server')).toBe('typha-client');
  await expect(
    handshake(server, ownCredentials(theirs, 'typha', 'typha-client', 'client'), 'typha-server'),
  ).rejects.toThrow();
  expect(ownCredentials(ours, 'typha', 'typha-server', 'server')).toEqual(server);
});

test.each([
  ['RSA', generateKeyPairSync('rsa', { modulusLength: 2048 })],
  ['ECDSA', generateKeyPairSync('ec', { namedCurve: 'P-256' })],
])("etcd's %s authority signs a client certificate, which then stays", async (_kind, { privateKey }) => {
  const files = etcdAuthorityFiles(privateKey);
  const { authority, certificate } = etcdCredentials(await inputOf(ETCD, { files }));
  const [signer, client] = [new X509Certificate(authority), new X509Certificate(certificate)];
  expect([client.checkIssued(signer), client.verify(signer.publicKey), client.ca]).toEqual([true, true, false]);
  expect(client.keyUsage).toEqual(['1.3.6.1.5.5.7.3.2']);

  const metadata = { name: 'calico-etcd-secrets', namespace: 'kube-system' };
  const live = [{ apiVersion: 'v1', kind: 'Secret', metadata, data: { 'etcd-cert': btoa(certificate) } }];
  expect(etcdCredentials(await inputOf(ETCD, { files, live })).certificate).toBe(certificate);
  expect(etcdCredentials(await inputOf(ETCD, { files: etcdAuthorityFiles(), live })).certificate).not.toBe(certificate);
});

test('no key is read unless a certificate is needed', async () => {
  expect(calico.files!(await inputOf({ typha_enabled: true }))).toEqual([]);
});

test('the API trusts the certificate of the API server, under the name of its Service', async () => {
  const manifest = `
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Namespace, metadata: { name: calico-apiserver }, spec: null }
  - { apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: { name: v3.projectcalico.org } }
  - { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: calico-webhook-reader } }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: calico-apiserver }
    spec: { template: { spec: { containers: [{ name: calico-apiserver, args: [--secure-port=5443, -v=5] }] } } }
`;
  const objects = edited(parseManifest(manifest, 'the test'), ...apiServerEdits(await seeded('ours')));
  const one = (wanted: string) => objects.find(({ kind }) => kind === wanted);
  const served = new X509Certificate(String(at(one('Secret'), 'stringData', 'apiserver.crt')));
  const trusted = new X509Certificate(atob(String(at(one('APIService'), 'spec', 'caBundle'))));
  expect(served.verify(trusted.publicKey)).toBe(true);
  expect(served.checkHost('calico-api.calico-apiserver.svc', { subject: 'never' })).toBeDefined();
  expect(containerOf(one('Deployment'), 'calico-apiserver').args).toEqual(['--secure-port=5443']);
});
