import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { checkApiAddressStays } from '../../../cluster/api-address.ts';
import type { Facts } from '../../../cluster/facts.ts';
import { Findings } from '../../../cluster/planner/findings.ts';
import { KEELSON } from '../../../cluster/layout.ts';
import {
  heldAddress,
  KUBE_VIP_MANIFEST,
  kubeVipFiles,
  kubeVipRestartScript,
} from '../../../cluster/render/kube-vip.ts';
import { renewalTimerFiles } from '../../../cluster/render/renewal-timer.ts';
import { expectGolden } from '../../cluster/render/golden.ts';
import { BUILT, site } from '../../inventory/site.ts';

const COMMON = {
  ...BUILT,
  kube_vip_enabled: true,
  kube_vip_controlplane_enabled: true,
  kube_vip_address: '192.0.2.100',
};
const ARP = { ...COMMON, kube_vip_arp_enabled: true, kube_proxy_strict_arp: true };
const BGP = {
  ...COMMON,
  kube_vip_bgp_enabled: true,
  kube_vip_bgp_routerid: '192.0.2.11',
  kube_vip_bgp_peeraddress: '192.0.2.1',
};

async function manifest(vars: object, applied?: string) {
  const { cluster, host, errors, unsealed } = await site(vars);
  expect(errors).toEqual([]);
  const [file] = kubeVipFiles(cluster, unsealed(host('cp1')), applied);
  const [container] = parse(file.content).spec.containers;
  return { file, container, env: Object.fromEntries(container.env.map(({ name, value }) => [name, value])) };
}

it('renders a static pod on control planes alone', async () => {
  const { cluster, host } = await site(ARP);
  await expectGolden('kube-vip', kubeVipFiles(cluster, host('cp1')));
  expect(kubeVipFiles(cluster, host('w1'))).toEqual([]);
  expect(cluster.api.certificateNames).toContain('192.0.2.100');
});

it("keeps BGP's passwords out of the spec, and from the kubelet's expansion", async () => {
  const vars = {
    ...BGP,
    kube_vip_bgp_peerpass: 'pa$(ss)',
    kube_vip_bgppeers: ['192.0.2.2:65001:hush:false', '192.0.2.3:65001::true'],
  };
  expect(JSON.stringify((await site(vars)).spec)).not.toMatch(/pa\$|hush/);
  const { file, env } = await manifest(vars);
  expect(file).toMatchObject({ mode: '0600', sensitive: true });
  expect(env).toMatchObject({
    bgp_enable: 'true',
    bgp_as: '65000',
    bgp_peerpass: 'pa$$(ss)',
    bgp_peers: '192.0.2.2:65001:hush:false,192.0.2.3:65001::true',
  });
  expect(env).not.toHaveProperty('vip_leasename');
});

it('keeps the release that a host runs, and names the prefix as that release does', async () => {
  const old = await manifest({ ...ARP, kube_vip_version: 'v0.8.9' });
  const { container, env } = await manifest(ARP, old.file.content);
  expect([container.image, env.vip_cidr, env.vip_subnet]).toEqual([
    'ghcr.io/kube-vip/kube-vip:v0.8.9',
    '32',
    undefined,
  ]);
});

it('takes the image with iptables, and privileges, to masquerade', async () => {
  const { container } = await manifest({ ...ARP, kube_vip_lb_enable: true, kube_vip_lb_fwdmethod: 'masquerade' });
  expect(container).toMatchObject({
    image: 'ghcr.io/kube-vip/kube-vip-iptables:v1.2.3',
    securityContext: { privileged: true },
  });
});

it('knows which address to take from a host that leaves', async () => {
  const held = async (vars: object) => heldAddress((await manifest({ ...ARP, ...vars })).file.content);
  expect(await held({})).toBe('192.0.2.100');
  expect(await held({ kube_vip_address: 'api.example.org' })).toBeUndefined();
  expect(await held({ kube_vip_controlplane_enabled: false })).toBeUndefined();
});

it('restarts as a new pod that the next plan accepts, and only where Keelson runs it', async () => {
  const root = mkdtempSync(join(tmpdir(), 'keelson-vip-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const restart = (): string => {
    const script = kubeVipRestartScript().source.replace(/'\/(etc|var)\//g, `'${root}/$1/`);
    return execFileSync('bash', ['-euo', 'pipefail', '-c', script], { encoding: 'utf8' }).trim();
  };
  const { file } = await manifest(ARP);
  const [live, applied] = [root + KUBE_VIP_MANIFEST, `${root}${KEELSON.files}/kube-vip${KUBE_VIP_MANIFEST}`];
  for (const path of [live, applied]) {
    expect(restart()).toBe('');
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, file.content, { mode: 0o640 });
  }
  const revision = restart();
  const next = await manifest(ARP, readFileSync(applied, 'utf8'));
  expect(next.env.KEELSON_REVISION).toBe(revision);
  expect(revision).not.toBe('started-0');
  expect(readFileSync(live, 'utf8')).toBe(next.file.content);
  expect([statSync(live).mode & 0o777, readdirSync(dirname(live))]).toEqual([0o640, ['kube-vip.yml']]);
});

it("is restarted by a host's own renewal of certificates", async () => {
  const { cluster, host } = await site(ARP);
  expect(renewalTimerFiles({ cluster, host: host('cp1') })[0].content).toContain(
    `\n${kubeVipRestartScript().source}\n`,
  );
});

it('lets control planes differ', async () => {
  const hosts = `[kube_control_plane]
cp1 ansible_host=192.0.2.11 kube_vip_bgp_sourceip=192.0.2.11
cp2 ansible_host=192.0.2.12 kube_vip_bgp_sourceip=192.0.2.12
cp3 ansible_host=192.0.2.13 kube_vip_bgp_sourceif=eth1
[etcd:children]
kube_control_plane
[kube_node:children]
kube_control_plane
`;
  const { errors, host } = await site(BGP, { hosts });
  expect(errors).toEqual([]);
  expect(host('cp2').settings.controlPlane?.kubeVip?.environment.bgp_sourceip).toBe('192.0.2.12');
});

it.each([
  [{ kube_vip_address: undefined }, 'kube_vip_address is not'],
  [{ kube_vip_address: '192.0.2.21' }, 'is the address of w1'],
  [{ kube_vip_arp_enabled: false }, 'neither is on'],
  [{ kube_vip_bgp_enabled: true }, 'both are on'],
  [{ kube_proxy_strict_arp: false }, 'kube_proxy_strict_arp'],
  [{ kube_vip_interface: 'eth0; true' }, "an interface's name"],
  [{ kube_vip_digest_checksum: 'sha256:0' }, 'TAG@sha256'],
])('refuses %j', async (vars, words) => {
  const { errors } = await site({ ...ARP, ...vars });
  expect(errors).toEqual([expect.stringMatching(/^group_vars\/all\/main.yml:\d+: /)]);
  expect(errors[0]).toContain(words);
});

it.each([
  [{}, '192.0.2.100:6443', false],
  [{ kube_vip_enabled: false }, '192.0.2.100:6443', true],
  [{ kube_vip_controlplane_enabled: false }, '192.0.2.100:6443', true],
  [{ kube_vip_address: '192.0.2.101' }, 'api.example.org:6443', true],
  [{ kube_vip_enabled: false }, '192.0.2.11:6443', false],
])('a change to %j while a worker asks %s is refused: %s', async (vars, kubeletEndpoint, refused) => {
  const files = { 'kube-vip': { [KUBE_VIP_MANIFEST]: { applied: (await manifest(ARP)).file.content } } };
  const member = { state: 'member', files: {}, hostsEntry: '192.0.2.100 api.example.org # keelson' };
  const hosts = new Map<string, object>([
    ['cp1', { ...member, files }],
    ['w1', { ...member, kubeletEndpoint }],
  ]);
  const findings = new Findings();
  checkApiAddressStays((await site({ ...ARP, ...vars })).spec, { hosts } as Facts, findings);
  expect(findings.refusals.map(({ message }) => message)).toEqual(
    refused ? [expect.stringContaining('at 192.0.2.100')] : [],
  );
});
