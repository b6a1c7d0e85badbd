// One cluster of two systems and three releases of containerd. Each test goes on from the one before.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { create, expectNothingLeft, expectPodsToTalk, get, nodes, processIds, WEB_POD } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const keelson = new Keelson();
const varsIn = (path: string) => parse(readFileSync(path, 'utf8'));
let folder = '';
let inventory: string[] = [];
let newer: Record<string, string>;

function setVars(node: number, vars: object, file = 'more'): void {
  mkdirSync(join(folder, `host_vars/node${node}`), { recursive: true });
  writeFileSync(join(folder, `host_vars/node${node}/${file}.yml`), stringify(vars, { version: '1.1' }));
}

async function planned(): Promise<string[]> {
  return (await keelson.plan(...inventory)).changes.map(({ host, action }) => `${host}: ${action}`);
}

beforeAll(async () => {
  await lab.buildMixed();
  await lab.reset(4, { debian12: [3, 4] });
  folder = lab.inventory({ controlPlanes: [1], workers: [2, 3, 4] });
  inventory = ['-i', folder];
  const { containerd_version, runc_version } = varsIn(lab.newerVars);
  newer = { containerd_version, runc_version };
  const crun = { crun_enabled: true, ...varsIn(lab.crunVars) };
  setVars(1, crun, 'runtime');
  setVars(2, { ...crun, ...newer }, 'runtime');
  for (const node of [3, 4]) setVars(node, varsIn(lab.debian12Vars), 'runtime');
  // As on Fedora CoreOS. These are bind mounts inside the host, so the file system under them stays as it is.
  await lab.on(1, 'mkdir -p /usr/lib/modules');
  await lab.on(1, 'mount --bind /usr/local /usr/local; mount --rbind /usr /usr; mount -o remount,bind,ro /usr');
}, 600_000);
afterAll(() => keelson.stop());

test('an unknown system is refused, unless the inventory allows it', async () => {
  await lab.on(
    2,
    `mv /etc/os-release /etc/os-release.kept; printf 'ID=gentoo\\nPRETTY_NAME="Gentoo Linux"\\n' >/etc/os-release`,
  );
  const { code, output } = await keelson.run('apply', '--yes', ...inventory);
  expect(code, output).toBe(2);
  expect(output).toContain('Keelson does not know Gentoo Linux');
  expect(await lab.on(3, 'ls -d /var/lib/keelson 2>/dev/null || true')).toBe('');
  const { problems } = await keelson.plan(...inventory, '-e', 'allow_unsupported_distribution_setup=true');
  expect(problems).toContainEqual(expect.objectContaining({ severity: 'warning', host: 'node2' }));
  await lab.on(2, 'mv /etc/os-release.kept /etc/os-release');
});

test('only the hosts that lack packages get any', async () => {
  expect((await planned()).filter((line) => line.includes('packages'))).toEqual(
    [3, 4].map((node) => `node${node}: install the packages ca-certificates, curl, iptables, openssl`),
  );
});

test('an install waits out a locked dpkg, even through kill -9', async () => {
  await lab.on(
    3,
    `apt-get update -qq
     systemd-run --quiet --unit=rival apt-get install -y socat -o 'DPkg::Pre-Invoke::=touch /run/locked; until [ -e /run/go ]; do sleep 1; done'`,
  );
  await until('apt to have the lock', () => lab.on(3, 'ls /run/locked'));
  const waits = () => lab.on(3, 'grep -h "Waiting for the lock" /var/lib/keelson/jobs/hook-packages-*/log');
  const first = keelson.start('apply', '--yes', ...inventory);
  await until('Keelson to wait for the lock', waits);
  await keelson.crash();
  await first.ended;
  const second = keelson.start('apply', '--yes', ...inventory);
  expect(await lab.on(3, 'command -v curl || true')).toBe('');
  await lab.on(3, 'touch /run/go');
  const { code, output } = await second.ended;
  expect(code, output).toBe(0);
  expect(await lab.on(3, 'command -v curl socat')).toBe('/usr/bin/curl\n/usr/bin/socat\n');
  await expectNothingLeft([1, 2, 3, 4]);
  await keelson.record('applyCluster', 'install-mixed-systems');
});

test('each node runs its own system and runtime, and Debian 12 still has no Python', async () => {
  const older = varsIn(lab.debian12Vars).containerd_version;
  const runs = (version: string) => ({ ready: true, runtime: expect.stringContaining(`containerd://${version}`) });
  expect([older, newer.containerd_version]).toEqual([expect.stringMatching(/^1\.6\./), expect.stringMatching(/^2\./)]);
  expect(await nodes()).toMatchObject({
    node1: runs('1.7.24'),
    node2: runs(newer.containerd_version),
    node3: runs(older),
    node4: runs(older),
  });
  const systems = (await get(1, 'nodes')).items.map(({ status }) => /Linux (\d+)/.exec(status.nodeInfo.osImage)?.[1]);
  expect(systems).toEqual(['13', '13', '12', '12']);
  for (const node of [3, 4]) expect(await lab.on(node, "find /usr/bin /usr/local/bin /opt -name 'python*'")).toBe('');
  await expectPodsToTalk(3, 2);
});

test('the control plane with a read-only /usr keeps its volume plugins elsewhere', async () => {
  await expect(lab.on(1, 'mkdir /usr/libexec/probe')).rejects.toThrow('Read-only file system');
  const files = '/var/lib/kubelet/config.yaml /etc/kubernetes/manifests/kube-controller-manager.yaml';
  expect(await lab.on(1, `grep -l /var/lib/kubelet/volumeplugins ${files} | wc -l`)).toBe('2\n');
});

test.each([
  ['1.7', 1],
  ['2.x', 2],
])('on containerd %s, a pod runs under crun beside one under runc', async (_, node) => {
  const start = async (name: string, runtimeClassName?: string) => {
    const spec = { ...WEB_POD, nodeName: `node${node}`, runtimeClassName };
    await create(1, { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
    return until(
      `${name} to be ready`,
      async () => {
        const [container] = (await get(1, `pod ${name}`)).status.containerStatuses;
        return container.ready && container.containerID.replace('containerd://', '');
      },
      60,
    );
  };
  const [underCrun, underRunc] = await Promise.all([start(`crun-${node}`, 'crun'), start(`runc-${node}`)]);
  // Each keeps its containers' state in a format of its own, so neither can tell of the other's.
  const status = (program: string, id: string) =>
    lab.on(
      node,
      `for state in $(find /run -maxdepth 5 -type d -name ${id}); do
         ${program} --root "\${state%/*}" state ${id} 2>/dev/null | grep -o '"status": *"[a-z]*"' || true
       done`,
    );
  expect(await lab.on(node, 'crun --version')).toContain(`crun version ${varsIn(lab.crunVars).crun_version}`);
  expect([await status('crun', underCrun), await status('runc', underCrun)]).toEqual(['"status": "running"\n', '']);
  expect([await status('crun', underRunc), await status('runc', underRunc)]).toEqual(['', '"status": "running"\n']);
  expect(await lab.on(1, `kubectl exec crun-${node} -- wget -qO- http://127.0.0.1:8080`)).toBe('hello\n');
});

test('the plan is then empty', async () => {
  expect(await planned()).toEqual([]);
});

test('a live host gets chrony, a time zone and a CA, and gives them back, while nothing else restarts', async () => {
  // No host of the lab may set the machine's clock, so chronyd has to run without trying to.
  await lab.on(
    4,
    `mkdir -p /etc/systemd/system/chrony.service.d
     printf '[Unit]\\nConditionCapability=\\n[Service]\\nExecStart=\\nExecStart=+/usr/sbin/chronyd -x\\n' >/etc/systemd/system/chrony.service.d/lab.conf
     openssl req -x509 -newkey ed25519 -nodes -subj /CN=mirror -keyout /root/ca.key -out /root/ca.crt 2>/dev/null`,
  );
  const trusted = () => lab.on(4, 'openssl verify /root/ca.crt 2>&1 || true');
  const sources = () => lab.on(4, 'chronyc -n sources');
  const before = await processIds(4);
  setVars(4, {
    ntp_enabled: true,
    ntp_manage_config: true,
    ntp_servers: [`${lab.address(3)} iburst`],
    ntp_timezone: 'Asia/Tokyo',
    keelson_trusted_cas: [await lab.on(4, 'cat /root/ca.crt')],
  });
  await keelson.succeed('apply', '--yes', ...inventory);
  expect(await sources()).toContain(lab.address(3));
  expect(await lab.on(4, 'date +%Z')).toBe('JST\n');
  expect(await trusted()).toContain('OK');
  expect(await planned()).toEqual([]);

  setVars(4, { ntp_enabled: true });
  await keelson.succeed('apply', '--yes', ...inventory);
  expect(await sources()).not.toContain(lab.address(3));
  expect(await lab.on(4, 'grep -c debian.pool /etc/chrony/chrony.conf')).toBe('1\n');
  expect(await trusted()).toContain('verification failed');
  expect(await processIds(4)).toEqual(before);
});

test("system_upgrade updates a host's packages, but for those that are held", async () => {
  await lab.on(
    4,
    `mkdir /srv/repository; cd /srv/repository
     for name in free held; do for version in 1 2; do
       mkdir -p /tmp/deb/DEBIAN
       printf 'Package: %s\\nVersion: %s\\nArchitecture: all\\nMaintainer: lab\\nDescription: probe\\n' $name $version >/tmp/deb/DEBIAN/control
       dpkg-deb --build /tmp/deb $name$version.deb
       { cat /tmp/deb/DEBIAN/control; printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' $name$version.deb $(stat -c %s $name$version.deb) $(sha256sum <$name$version.deb | cut -c1-64); } >>Packages
     done; done
     dpkg --install free1.deb held1.deb; apt-mark hold held
     echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list.d/probe.list`,
  );
  const vars = JSON.stringify({ system_upgrade: true, system_upgrade_reboot: 'never', system_upgrade_autoclean: true });
  await keelson.succeed('upgrade', '--yes', '--limit', 'node4', ...inventory, '-e', vars);
  expect(await lab.on(4, 'dpkg-query --show free held')).toBe('free\t2\nheld\t1\n');
  expect((await nodes()).node4).toMatchObject({ ready: true, cordoned: false });
});
