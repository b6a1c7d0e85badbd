/** Debian, Ubuntu and their kin. */
import type { Machine } from '../machine.ts';
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh } from '../shell.ts';
import { USUAL_PACKAGES } from './needs.ts';
import { resolveVersions } from './packages.ts';
import type { PackageManager, System } from './system.ts';
import { TIMESYNCD } from './time.ts';

const APT = sh`patiently apt-get --yes --quiet -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold \
  \${SSL_CERT_FILE:+-o "Acquire::https::CaInfo=$SSL_CERT_FILE"}`;

/** apt does nothing until an installation that was cut off has been finished. */
const FINISH = sh`patiently dpkg --force-confdef --force-confold --configure --pending`;

const apt: PackageManager = {
  format: 'deb',
  installed: sh`dpkg-query --show --showformat='\${db:Status-Status} \${Package} \${Version}\n' |
  while read -r status package; do [[ $status != installed ]] || echo "$package"; done`,
  held: sh`apt-mark showhold`,
  locked: 'Could not get lock|Unable to acquire the dpkg|locked by another process',
  // needrestart would restart containerd and the kubelet behind a rollout's back.
  environment: { DEBIAN_FRONTEND: 'noninteractive', NEEDRESTART_MODE: 'l' },
  install: (packages, downloadOnly) => sh`${FINISH}
${APT} update || echo 'Not every repository answered. The others may do.'
${resolveVersions(packages, (name) => sh`apt-cache madison ${name} | cut -d '|' -f 2`)}
${APT} install --no-install-recommends --allow-downgrades ${downloadOnly ? sh`--download-only --allow-change-held-packages ` : sh``}"\${wanted[@]}"`,
  remove: (names) => sh`${FINISH}
${APT} remove --allow-change-held-packages ${names}`,
  hold: (names, held) => sh`patiently apt-mark ${held ? 'hold' : 'unhold'} ${names}`,
  upgrade: (clean) =>
    sh`${[FINISH, sh`${APT} update`, sh`${APT} dist-upgrade`, ...(clean ? [sh`${APT} autoclean`] : [])]}`,
  repositoryFiles({ name, url, unsigned, suite = '/', components = [] }, key) {
    const keyPath = `/etc/apt/keyrings/${name}.asc`;
    const option = unsigned ? ['[trusted=yes]'] : key ? [`[signed-by=${keyPath}]`] : [];
    const content = `${MANAGED_NOTICE}\n${['deb', ...option, url, suite, ...components].join(' ')}\n`;
    return [
      ...(key ? [{ path: keyPath, mode: '0644', content: key }] : []),
      { path: `/etc/apt/sources.list.d/${name}.list`, mode: url.includes('@') ? '0600' : '0644', content },
    ];
  },
};

const NTPSEC = { unit: 'ntpsec.service', config: '/etc/ntpsec/ntp.conf', driftFile: '/var/lib/ntpsec/ntp.drift' };
const NTP = { unit: 'ntp.service', config: '/etc/ntp.conf', driftFile: '/var/lib/ntp/ntp.drift' };

/** From Debian 12 and Ubuntu 23.04 on, the package ntp only installs ntpsec, or is gone. */
function hasClassicNtp({ os }: Machine): boolean {
  return parseInt(os.version, 10) < (os.id === 'debian' ? 12 : os.id === 'ubuntu' ? 23 : 0);
}

export const debian: System = {
  family: 'debian',
  packages: apt,
  provides: (machine) => ({
    ...USUAL_PACKAGES,
    mount: ['mount'],
    conntrack: ['conntrack'],
    apparmor_parser: ['apparmor'],
    ntp: [hasClassicNtp(machine) ? 'ntp' : 'ntpsec'],
    ntpsec: ['ntpsec'],
    timesyncd: ['systemd-timesyncd'],
  }),
  timeServices: (machine) => [
    {
      daemon: 'chrony',
      unit: 'chrony.service',
      config: '/etc/chrony/chrony.conf',
      driftFile: '/var/lib/chrony/chrony.drift',
    },
    { daemon: 'ntpsec', ...NTPSEC },
    { daemon: 'ntp', ...(hasClassicNtp(machine) ? NTP : NTPSEC) },
    TIMESYNCD,
  ],
  trust: { folder: '/usr/local/share/ca-certificates', extension: 'crt', refresh: sh`update-ca-certificates --fresh` },
  readOnlyUsr: false,
  relaxesSelinux: false,
};
