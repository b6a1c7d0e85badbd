import { expect, it } from 'vitest';
import { listAt } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { rendered, type Made, type RenderSetting } from '../rendered.ts';
import { containerOf, podOf, running } from './parts.ts';

const PARTS = {
  'cert-manager': 'controller',
  'cert-manager-cainjector': 'cainjector',
  'cert-manager-webhook': 'webhook',
};
const CA = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

const SMALL: JsonObject[] = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'cert-manager' } },
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'RoleBinding',
    metadata: { name: 'cert-manager:leaderelection', namespace: 'kube-system' },
    subjects: [{ name: 'cert-manager', namespace: 'cert-manager' }],
  },
  ...['Mutating', 'Validating'].map((kind) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${kind}WebhookConfiguration`,
    metadata: { name: 'cert-manager-webhook' },
  })),
  ...Object.entries(PARTS).map(([name, part]) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'cert-manager' },
    spec: { template: { spec: { containers: [{ name: `cert-manager-${part}`, args: ['--v=2'] }] } } },
  })),
];

const made = (vars: object = {}, setting: RenderSetting = {}): Promise<Made> =>
  rendered('cert-manager', { cert_manager_enabled: true, ...vars }, { upstream: SMALL, ...setting });
const deployments = ({ get }: Made): JsonObject[] => Object.keys(PARTS).map((name) => get(`Deployment/${name}`));
const environments = (from: Made): object[] =>
  deployments(from).map((one) =>
    Object.fromEntries(listAt(containerOf(one), 'env').map(({ name, value }) => [String(name), value])),
  );

it("takes the release's manifest and images from the mirrors", async () => {
  const result = await made({
    github_url: 'https://files.example/github.com',
    quay_image_repo: 'mirror.example',
    cert_manager_webhook_image_tag: 'patched',
  });
  expect(result.sources).toEqual([
    {
      url: 'https://files.example/github.com/cert-manager/cert-manager/releases/download/v1.21.1/cert-manager.yaml',
      digest: expect.stringMatching(/^sha256:5f6a499b/),
    },
  ]);
  const images = ['controller:v1.21.1', 'cainjector:v1.21.1', 'webhook:patched'].map(
    (name) => `mirror.example/jetstack/cert-manager-${name}`,
  );
  expect(deployments(result).map((one) => containerOf(one).image)).toEqual(images);
  expect(result.images).toEqual([...images, 'quay.io/jetstack/cert-manager-acmesolver:v1.21.1']);
});

it('moves its pods, its CA and its leases each to their namespace', async () => {
  const result = await made({ cert_manager_namespace: 'certs', cert_manager_leader_election_namespace: 'default' });
  expect(result.get('RoleBinding/cert-manager:leaderelection')).toMatchObject({
    metadata: { namespace: 'default' },
    subjects: [{ namespace: 'certs' }],
  });
  expect(result.get('MutatingWebhookConfiguration/cert-manager-webhook').metadata).toMatchObject({
    annotations: { 'cert-manager.io/inject-ca-from-secret': 'certs/cert-manager-webhook-ca' },
  });
  const elects = deployments(result).map((one) =>
    (containerOf(one).args as string[]).includes('--leader-election-namespace=default'),
  );
  expect(elects).toEqual([true, true, false]);
});

it('places all three pods, and gives DNS settings and arguments to the controller alone', async () => {
  const place = {
    nodeSelector: { certs: 'yes' },
    tolerations: [{ operator: 'Exists' }],
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } },
  };
  const result = await made({
    cert_manager_nodeselector: place.nodeSelector,
    cert_manager_tolerations: place.tolerations,
    cert_manager_affinity: place.affinity,
    cert_manager_dns_policy: 'None',
    cert_manager_dns_config: { nameservers: ['192.0.2.53'] },
    cert_manager_controller_extra_args: ['--dns01-recursive-nameservers=192.0.2.1:53,192.0.2.2:53'],
  });
  const pods = deployments(result).map(podOf);
  expect(pods).toMatchObject([
    { ...place, dnsPolicy: 'None', dnsConfig: { nameservers: ['192.0.2.53'] } },
    place,
    place,
  ]);
  expect(pods[2]).not.toHaveProperty('dnsPolicy');
  expect(deployments(result).map((one) => (containerOf(one).args as string[]).at(-1))).toEqual([
    '--dns01-recursive-nameservers=192.0.2.1:53,192.0.2.2:53',
    '--leader-election-namespace=kube-system',
    '--v=2',
  ]);
});

it('trusts a CA, and restarts the controller when that changes', async () => {
  const { get } = await made({ cert_manager_trusted_internal_ca: CA });
  expect(get('ConfigMap/ca-internal-truststore').data).toEqual({ 'internal-ca.pem': CA });
  expect(containerOf(get('Deployment/cert-manager')).volumeMounts).toMatchObject([
    { mountPath: '/etc/ssl/certs/internal-ca.pem' },
  ]);
  const other = await made({ cert_manager_trusted_internal_ca: CA + CA });
  expect(other.get('Deployment/cert-manager').spec).not.toEqual(get('Deployment/cert-manager').spec);
});

it("uses the hosts' proxy or its own, and never for the API", async () => {
  const https_proxy = 'http://proxy.example:3128';
  expect(environments(await made())).toEqual([{}, {}, {}]);
  expect(environments(await made({ https_proxy }))).toEqual(
    Array(3).fill({ HTTPS_PROXY: https_proxy, NO_PROXY: expect.stringMatching(/192.0.2.11.*10.233.0.0\/18/) }),
  );
  expect(environments(await made({ https_proxy, cert_manager_https_proxy: '' }))).toEqual([{}, {}, {}]);
  expect(
    environments(await made({ cert_manager_http_proxy: https_proxy, cert_manager_no_proxy: 'a.example,b.example' }))[0],
  ).toEqual({
    HTTP_PROXY: https_proxy,
    NO_PROXY: 'a.example,b.example,10.233.0.0/18,svc,svc.cluster.local',
  });
});

it("keeps a proxy's password out of the spec", async () => {
  const vars = { cert_manager_enabled: true, cert_manager_https_proxy: 'http://me:hush@proxy.example' };
  expect(JSON.stringify((await site({ ...BUILT, ...vars })).spec)).not.toContain('hush');
  expect(environments(await made(vars))[0]).toMatchObject({ HTTPS_PROXY: vars.cert_manager_https_proxy });
});

it('warns of a version that is past its end, and of a leap', async () => {
  const live = [running('Deployment', 'quay.io/jetstack/cert-manager-controller:v1.15.3')];
  const said = async (cert_manager_version: string): Promise<string[]> =>
    (await made({ cert_manager_version }, { live })).problems.map(({ severity, message }) => `${severity}: ${message}`);
  expect(await said('v1.16.5')).toEqual(['warning: cert-manager 1.16.5 no longer gets security fixes.']);
  expect(await said('1.21.1')).toEqual([expect.stringMatching(/^warning: .* from 1.15.3 to 1.21.1/)]);
});

it.each([
  [{ cert_manager_dns_policy: 'None' }, 'has no nameservers'],
  [{ cert_manager_trusted_internal_ca: '/etc/ssl/ca.pem' }, 'certificates in PEM'],
  [{ cert_manager_version: '1.9.1' }, 'Use 1.10.0 or later'],
])('refuses %j', async (vars, words) => {
  await expect(made(vars)).rejects.toThrow(new RegExp(`main.yml:\\d+: .*${words}`));
});
