import { expect, it } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { rendered, type Made, type RenderSetting } from '../rendered.ts';

const RELEASES = 'https://github.com/kubernetes-sigs/gateway-api/releases/download';
const GUARD = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  metadata: { name: 'safe-upgrades.gateway.networking.k8s.io' },
};

const made = (vars: object, setting: RenderSetting = {}): Promise<Made> =>
  rendered('gateway-api', { gateway_api_enabled: true, ...vars }, { upstream: [], ...setting });

function definition(version: string, channel: string): JsonObject {
  const annotations = {
    'gateway.networking.k8s.io/bundle-version': version,
    'gateway.networking.k8s.io/channel': channel,
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'gatewayclasses.gateway.networking.k8s.io', annotations },
  };
}

it.each([
  [{}, `${RELEASES}/v1.6.1/standard-install.yaml`, '24d931f2'],
  [
    { gateway_api_channel: 'experimental', gateway_api_version: '1.5.1' },
    `${RELEASES}/v1.5.1/experimental-install.yaml`,
    '64ec7660',
  ],
  [
    { gateway_api_experimental_channel: true, gateway_api_version: 'v1.1.0' },
    `${RELEASES}/v1.1.0/experimental-install.yaml`,
    '10f32274',
  ],
  [
    { gateway_api_version: '1.7.0', gateway_api_standard_crds_checksums: { no_arch: { '1.7.0': 'b'.repeat(64) } } },
    `${RELEASES}/v1.7.0/standard-install.yaml`,
    'bbbbbbbb',
  ],
  [
    {
      gateway_api_crds_download_url: 'https://files.example/v{{ gateway_api_version }}/{{ gateway_api_channel }}.yaml',
    },
    'https://files.example/v1.6.1/standard.yaml',
    '24d931f2',
  ],
  [
    {
      gateway_api_crds_download_url: 'https://files.example/{{ gateway_api_version }}.yaml',
      gateway_api_version: '1.4.1',
    },
    'https://files.example/1.4.1.yaml',
    '73b91b77',
  ],
])('finds the bundle and its digest for %j', async (vars, url, digest) => {
  expect((await made(vars)).sources).toEqual([{ url, digest: expect.stringContaining(`sha256:${digest}`) }]);
});

it.each([
  [{ gateway_api_channel: 'standard', gateway_api_experimental_channel: true }, 'Remove one of them'],
  [{ gateway_api_channel: 'beta' }, 'one of standard, experimental'],
  [{ gateway_api_crds_download_url: 'files.example/all.yaml' }, 'http or https URL'],
])('refuses %j', async (vars, words) => {
  await expect(made(vars)).rejects.toThrow(new RegExp(`main.yml:\\d+: .*${words}`));
});

it('keeps the version that the cluster has', async () => {
  expect((await made({}, { live: [definition('v1.2.1', 'standard')] })).version).toBe('1.2.1');
});

const installed = ['gateway-api'];

it.each<[object, RenderSetting, string[]]>([
  [{}, { kubernetes: '1.30.14' }, ['needs Kubernetes 1.31']],
  [{ gateway_api_version: '1.4.1' }, { kubernetes: '1.30.14' }, []],
  [
    { gateway_api_channel: 'experimental' },
    { installed, live: [definition('v1.6.1', 'standard'), GUARD] },
    ['refuses the experimental channel'],
  ],
  [{ gateway_api_channel: 'experimental' }, { installed, live: [definition('v1.6.1', 'standard')] }, []],
  [{ gateway_api_channel: 'experimental' }, { installed, live: [definition('v1.6.1', 'experimental'), GUARD] }, []],
  [
    { gateway_api_version: '1.4.1' },
    { installed, live: [definition('v1.6.1', 'standard'), GUARD] },
    ['refuses versions before 1.5.0'],
  ],
  [{}, { installed, live: [definition('v1.6.1', 'experimental')] }, ['would drop its fields']],
])('checks %j against the cluster', async (vars, setting, words) => {
  expect((await made(vars, setting)).problems).toMatchObject(
    words.map((some) => ({ severity: 'error', message: expect.stringContaining(some) })),
  );
});
