import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { kubeletConfig } from '../../../cluster/render/kubelet-config.ts';
import { PODS_RESOLV_CONF, RESOLVED_DROP_IN, resolverFiles } from '../../../cluster/render/resolver.ts';
import { expectGolden } from '../../cluster/render/golden.ts';
import { BUILT, machine, site } from '../../inventory/site.ts';

const ON = { ...BUILT, resolvconf_mode: 'host_resolvconf' };
const [CONF, UPLINK] = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];
const OWN = '# From DHCP\nsearch corp.example\nnameserver 192.0.2.53\nnameserver 192.0.2.54\noptions edns0 rotate\n';

/** In place of cluster DNS, systemd and the clock. Each sleep takes the next round's word for what cluster DNS does. */
const STAND_INS = `timeout() { [[ \${rounds[0]} == up ]] && echo '   1'; }
sleep() { rounds=("\${rounds[@]:1}"); ((\${#rounds[@]})) || exit 0; }
systemctl() { echo "$*" >>$root/systemctl; }
resolvectl() { cat "$root/resolvectl-$1"; }
sync() { :; }
rounds=("\${@:2}")`;

/** Runs the real script on files under a folder of the test's own. */
async function aHost(vars: object, files: Record<string, string>) {
  const { cluster, host, errors } = await site({ ...ON, ...vars });
  expect(errors).toEqual([]);
  const root = mkdtempSync(join(tmpdir(), 'keelson-resolver-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, text);
  };
  const all = {
    '/var/lib/kubelet/config.yaml': `resolvConf: ${root}${PODS_RESOLV_CONF}\n`,
    '/etc/hosts': '',
    ...files,
  };
  for (const [path, text] of Object.entries(all)) write(path, text);
  const script = resolverFiles(cluster, host('w1'))[0].content.replace(
    /(?<=['{, ])\/(etc|run|var|usr)\b/g,
    `${root}$&`,
  );
  write('/script', `root=${root}\n${STAND_INS}\n${script}`);
  const read = (path: string): string | undefined =>
    existsSync(root + path) ? readFileSync(root + path, 'utf8') : undefined;
  return {
    root,
    write,
    read,
    run: (...args: string[]) => void execFileSync('bash', [`${root}/script`, ...args]),
    servers: (path = CONF) => read(path)?.match(/(?<=^nameserver ).*/gm) ?? [],
  };
}

it('renders the script and its unit', async () => {
  const { cluster, host } = await site({ ...ON, enable_nodelocaldns: true });
  await expectGolden('resolver', resolverFiles(cluster, host('w1')));
});

describe('in resolv.conf', () => {
  it('changes nothing until cluster DNS answers', async () => {
    const host = await aHost({}, { [CONF]: OWN });
    host.run('start');
    host.run('watch', 'down', 'down');
    expect(host.read(CONF)).toBe(OWN);
  });

  it("puts the node's cache first, keeps it from pods, and undoes it all", async () => {
    const host = await aHost({ enable_nodelocaldns: true, ndots: 1 }, { [CONF]: OWN });
    host.run('watch', 'up', 'up');
    expect(host.read(CONF)?.match(/^\w.*/gm)).toEqual([
      'search default.svc.cluster.local svc.cluster.local corp.example',
      'nameserver 169.254.25.10',
      'nameserver 192.0.2.53',
      'nameserver 192.0.2.54',
      'options ndots:1 timeout:2 attempts:2 edns0',
    ]);
    expect(host.read(PODS_RESOLV_CONF)).toBe(OWN.replace('# From DHCP\n', ''));
    host.run('stop');
    expect(host.read(CONF)).toBe(OWN);
  });

  it('leaves room for a server outside the cluster', async () => {
    const host = await aHost({ dns_mode: 'coredns_dual', nameservers: ['192.0.2.1'] }, { [CONF]: OWN });
    host.run('watch', 'up');
    expect(host.servers()).toEqual(['10.233.0.3', '10.233.0.4', '192.0.2.1']);
  });

  it('bears with two silences, and steps aside at the third', async () => {
    const host = await aHost({}, { [CONF]: OWN });
    host.run('watch', 'up', 'down', 'down');
    expect(host.servers()[0]).toBe('10.233.0.3');
    host.run('watch', 'up', 'down', 'down', 'down');
    expect(host.read(CONF)).toBe(OWN);
  });

  it('takes out what a power cut left, as it starts', async () => {
    const host = await aHost({}, { [CONF]: OWN });
    host.run('watch', 'up');
    host.run('start');
    expect(host.read(CONF)).toBe(OWN);
  });

  it('waits until the kubelet has stopped giving pods that file', async () => {
    const host = await aHost({}, { [CONF]: OWN, '/var/lib/kubelet/config.yaml': 'kind: KubeletConfiguration\n' });
    host.run('watch', 'up');
    expect(host.read(CONF)).toBe(OWN);
  });

  it('follows NetworkManager or dhclient, through a link', async () => {
    const target = '/run/NetworkManager/resolv.conf';
    const host = await aHost({}, { [target]: OWN });
    symlinkSync(host.root + target, host.root + CONF);
    host.run('watch', 'up');
    host.write(target, 'nameserver 198.51.100.1\n');
    host.run('watch', 'up');
    expect([host.servers(), host.servers(PODS_RESOLV_CONF)]).toEqual([
      ['10.233.0.3', '198.51.100.1'],
      ['198.51.100.1'],
    ]);
    expect(lstatSync(host.root + CONF).isSymbolicLink()).toBe(true);
  });

  it("gives pods the servers behind a forwarder on the host's loopback", async () => {
    const files = { [CONF]: 'nameserver 127.0.0.1\n', '/run/NetworkManager/no-stub-resolv.conf': OWN };
    const host = await aHost({}, files);
    host.run('watch', 'up');
    expect(host.servers()).toEqual(['10.233.0.3', '127.0.0.1']);
    expect(host.servers(PODS_RESOLV_CONF)).toEqual(['192.0.2.53', '192.0.2.54']);
  });

  it('keeps from pods a cluster address that the file had already', async () => {
    const host = await aHost({ enable_nodelocaldns: true }, { [CONF]: `nameserver 10.233.0.3\n${OWN}` });
    host.run('start');
    expect(host.servers(PODS_RESOLV_CONF)).toEqual(['192.0.2.53', '192.0.2.54']);
  });

  it("keeps a manual server that is also the host's own", async () => {
    const vars = { dns_mode: 'manual', manual_dns_server: '192.0.2.53', searchdomains: ['a.example'] };
    const host = await aHost(vars, { [CONF]: 'nameserver 192.0.2.53\n' });
    host.run('watch', 'down');
    expect([host.servers(), host.servers(PODS_RESOLV_CONF)]).toEqual([['192.0.2.53'], ['192.0.2.53']]);
  });

  it("uses the upstreams where the host's own servers are disabled", async () => {
    const host = await aHost(
      { disable_host_nameservers: true, upstream_dns_servers: ['198.51.100.1'] },
      { [CONF]: OWN },
    );
    host.run('start');
    expect(host.servers()).toEqual(['198.51.100.1']);
  });
});

describe('in systemd-resolved', () => {
  const STUB = 'nameserver 127.0.0.53\noptions edns0 trust-ad\n';
  const FILES = { [CONF]: STUB, [UPLINK]: OWN, '/resolvectl-dns': 'Global:\nLink 2 (eth0): 192.0.2.53\n' };
  const status = (server: string): string =>
    `Global\nCurrent DNS Server: ${server}\n\nLink 2 (eth0)\nCurrent DNS Server: 192.0.2.53\n`;
  const restarts = (log = ''): number => log.split('try-restart systemd-resolved').length - 1;

  it("routes the cluster's domain to cluster DNS, once, and undoes it", async () => {
    const host = await aHost({}, { ...FILES, '/resolvectl-status': status('10.233.0.3') });
    host.run('watch', 'up', 'up', 'up');
    expect(host.read(RESOLVED_DROP_IN)).toBe(
      '[Resolve]\nDNS=\nDNS=10.233.0.3\nDomains=default.svc.cluster.local svc.cluster.local ~cluster.local\nDNSSEC=no\nCache=no-negative\n',
    );
    expect([host.read(CONF), restarts(host.read('/systemctl'))]).toEqual([STUB, 1]);
    host.run('stop');
    expect([host.read(RESOLVED_DROP_IN), restarts(host.read('/systemctl'))]).toEqual([undefined, 2]);
  });

  it('keeps from pods what resolved lists of the cluster', async () => {
    const uplink = 'nameserver 10.233.0.3\nnameserver 192.0.2.53\nsearch svc.cluster.local corp.example\n';
    const host = await aHost({}, { ...FILES, [UPLINK]: uplink });
    host.run('watch', 'up');
    expect(host.read(PODS_RESOLV_CONF)).toBe('search corp.example\nnameserver 192.0.2.53\n');
  });

  it("gives pods a manual server that is the link's only one", async () => {
    const vars = { dns_mode: 'manual', manual_dns_server: '192.0.2.53' };
    const host = await aHost(vars, { ...FILES, [UPLINK]: 'nameserver 192.0.2.53\n' });
    host.run('start');
    expect(host.servers(PODS_RESOLV_CONF)).toEqual(['192.0.2.53']);
  });

  it('keeps its global servers, and brings it back from them, but not over and over', async () => {
    const global = {
      '/etc/systemd/resolved.conf': '[Resolve]\nDNS=198.51.100.1\n',
      '/resolvectl-status': status('198.51.100.1'),
    };
    const host = await aHost({}, { ...FILES, ...global });
    host.run('watch', 'up', 'up', 'up', 'up');
    expect(host.read(RESOLVED_DROP_IN)).toContain('\nDNS=10.233.0.3 198.51.100.1\n');
    expect(restarts(host.read('/systemctl'))).toBe(2);
  });
});

it.each([
  [undefined, PODS_RESOLV_CONF],
  [CONF, PODS_RESOLV_CONF],
  [UPLINK, PODS_RESOLV_CONF],
  ['/etc/pods.conf', '/etc/pods.conf'],
])('with kube_resolv_conf %s, pods get %s', async (kube_resolv_conf, path) => {
  const { cluster, host } = await site({ ...ON, kube_resolv_conf });
  expect(kubeletConfig(cluster, host('w1'), machine('w1'), '1.34.3').resolvConf).toBe(path);
});

it.each([{ resolvconf_mode: 'none' }, { resolvconf_mode: 'docker_dns' }, { dns_mode: 'none' }])(
  'leaves the host alone with %j',
  async (vars) => {
    const { cluster, host } = await site({ ...ON, ...vars });
    expect(resolverFiles(cluster, host('w1'))).toEqual([]);
    expect(kubeletConfig(cluster, host('w1'), machine('w1'), '1.34.3')).not.toHaveProperty('resolvConf');
  },
);

it('refuses to leave a host with no server outside the cluster', async () => {
  const { errors } = await site({ ...ON, disable_host_nameservers: true });
  expect(errors).toEqual([expect.stringMatching(/main.yml:\d+: disable_host_nameservers is true/)]);
});
