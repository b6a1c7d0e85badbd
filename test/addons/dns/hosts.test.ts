import { expect, it } from 'vitest';
import { clearNetworksScript } from '../../../cluster/render/leftovers.ts';
import { routedFiles } from '../../../cluster/render/routed.ts';
import { kernelModules, systemFiles } from '../../../cluster/render/system.ts';
import { contentOf, expectGolden } from '../../cluster/render/golden.ts';
import { BUILT, KUBESPRAY_HOSTS, site } from '../../inventory/site.ts';

const node = (n: number) => ({ addresses: [`192.0.2.${n}`], podRanges: [`10.233.${64 + n}.0/24`] });

async function macvlan(vars: object = {}) {
  const { cluster, host } = await site({
    ...BUILT,
    kube_network_plugin: 'macvlan',
    macvlan_interface: 'eth1',
    ...vars,
  });
  return routedFiles(cluster, node(1), [node(2)], host('w1').settings.system.macvlan);
}

it("renders macvlan's gateway, routes and network", async () => {
  await expectGolden('macvlan', await macvlan());
});

it('without NAT, masquerades only what a Service sends back to the same node', async () => {
  const script = contentOf(await macvlan({ enable_nat_default_gateway: false }), 'keelson-routes');
  expect(script.match(/-A KEELSON-MASQUERADE.*? -j/g)).toEqual([
    '-A KEELSON-MASQUERADE -s $3 -d $3 -m conntrack --ctstate DNAT -j',
  ]);
});

it.each([
  ['iptables', { iptables: { syncPeriod: '9s', masqueradeAll: true } }, []],
  ['nftables', { nftables: { syncPeriod: '9s', masqueradeAll: true } }, ['nf_tables']],
  [
    'ipvs',
    { iptables: { masqueradeAll: true }, ipvs: { syncPeriod: '9s' } },
    ['ip_vs', 'ip_vs_rr', 'ip_vs_wrr', 'ip_vs_sh', 'ip_vs_wlc', 'ip_vs_lc'],
  ],
])('sets kube-proxy up in %s mode', async (mode, sections, modules) => {
  const { cluster } = await site({
    ...BUILT,
    kube_proxy_mode: mode,
    kube_proxy_sync_period: '9s',
    kube_proxy_masquerade_all: true,
  });
  expect(cluster.kubeProxy).toMatchObject({ mode, ...sections });
  expect(kernelModules(cluster).slice(3)).toEqual(modules);
});

it.each([
  [{}, undefined],
  [{ dns_mode: 'manual', manual_dns_server: '192.0.2.53' }, undefined],
  [{ kube_network_plugin: 'macvlan', enable_nodelocaldns: true }, 'mac0 nodelocaldns'],
  [{ kube_network_plugin: 'flannel', kube_proxy_mode: 'ipvs' }, 'cni0 flannel* kube-ipvs0'],
  [{ cilium_deploy_additionally: true }, 'cilium_* lxc*'],
])('with %j, keeps NetworkManager from %s', async (vars, devices) => {
  const { cluster, host } = await site({ ...BUILT, kube_proxy_mode: 'iptables', ...vars });
  const file = systemFiles(cluster, host('w1')).find(({ path }) => path.includes('NetworkManager'));
  expect(file?.content.match(/(?<=interface-name:)[^;\n]+/g)?.join(' ')).toBe(devices);
});

it('clears what a network leaves, unless the user brought it', async () => {
  await expect(`${clearNetworksScript('calico').source}\n`).toMatchFileSnapshot('golden/leftovers.txt');
  expect(clearNetworksScript('routed').source).not.toMatch(/bird|cni0/);
  expect(clearNetworksScript('custom_cni').source).toMatch(/'cni0'[^]*find '\/etc\/cni\/net.d' .* -delete/);
  expect(clearNetworksScript('cni').source).not.toContain('rm ');
});

it('makes a tainted node of a host that is only a route reflector', async () => {
  const hosts = `${KUBESPRAY_HOSTS}[calico_rr]\nrr1 ansible_host=192.0.2.31\nw2\n`;
  const { host } = await site(BUILT, { hosts });
  expect(host('rr1')).toMatchObject({
    roles: { worker: true },
    settings: { taints: ['node-role.kubernetes.io/calico-rr:NoSchedule'] },
  });
  expect(host('w2').settings.taints).toEqual([]);
});
