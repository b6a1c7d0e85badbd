/** A blank Debian host. */
import { createHash } from 'node:crypto';
import type { Host } from '../host.ts';
import type { Layer } from '../process.ts';
import { executable } from '../program.ts';
import { bash } from '../shell/index.ts';
import { TOOLS } from '../tools/index.ts';
import { APT, installBasePackages } from './apt.ts';
import { containerd, CONTAINERD } from './containerd.ts';
import { curl } from './curl.ts';
import { flock } from './flock.ts';
import { INTERFACES, routes } from './interfaces.ts';
import { firewall, IPTABLES, rejects } from './iptables.ts';
import { bootKernel, KERNEL, showProcess } from './kernel.ts';
import { SYSTEMD } from './systemctl.ts';
import { bootUnits, processEnded, tickUnits } from './systemd.ts';
import { UNITS } from './unit-files.ts';

const BASE = { ...TOOLS, ...KERNEL, ...SYSTEMD, ...INTERFACES, ...APT, bash, sh: bash, curl, flock };
const FOLDERS = [
  '/usr/local/bin',
  '/opt',
  '/root',
  '/var/lib',
  '/var/log',
  '/var/cache',
  '/var/tmp',
  '/sys/fs/cgroup',
  UNITS,
];

function installSystem(host: Host): void {
  const { disk, name } = host;
  for (const folder of FOLDERS) disk.makeFolders(folder);
  for (const program of [...Object.keys(BASE), 'openssl']) disk.put(`/usr/bin/${program}`, executable(program), 0o755);
  for (const link of ['/bin', '/sbin', '/usr/sbin']) disk.link(link, '/usr/bin');
  disk.put(
    '/etc/os-release',
    'PRETTY_NAME="Debian GNU/Linux 13 (trixie)"\nVERSION_ID="13"\nVERSION_CODENAME=trixie\nID=debian\n',
  );
  disk.put('/etc/machine-id', `${createHash('md5').update(name).digest('hex')}\n`);
  disk.put('/etc/hosts', `127.0.0.1 localhost\n${host.address} ${name}\n`);
  disk.put('/etc/resolv.conf', 'nameserver 10.77.0.1\n');
  installBasePackages(host);
}

export const SYSTEM: Layer = {
  programs: { ...BASE, ...IPTABLES, ...CONTAINERD },
  daemons: { containerd },
  boot(host) {
    if (!host.disk.stat('/etc')) installSystem(host);
    routes(host).clear();
    firewall(host).clear();
    bootKernel(host);
    bootUnits(host);
  },
  tick: tickUnits,
  started: showProcess,
  ended(host, process, exit) {
    host.disk.remove(`/proc/${process.pid}`);
    processEnded(host, process, exit);
  },
  rejects,
};
