/** Clear Linux, which has bundles in place of packages, and one version for all of them. */
import { Refused } from '../problem.ts';
import { sh } from '../shell.ts';
import type { PackageManager, System } from './system.ts';
import { TIMESYNCD } from './time.ts';

const swupd: PackageManager = {
  format: 'swupd',
  installed: sh`version=$(sed -n 's/^VERSION_ID=//p' /usr/lib/os-release)
for bundle in /usr/share/clear/bundles/*; do echo "\${bundle##*/} $version"; done`,
  held: sh`true`,
  locked: 'acquire (the )?lock|swupd process is already running',
  install(packages, downloadOnly) {
    const pinned = packages.find(({ version }) => version !== undefined);
    if (pinned) throw new Refused(`Clear Linux cannot install a chosen version of ${pinned.name}.`);
    return downloadOnly ? sh`true` : sh`patiently swupd bundle-add ${packages.map(({ name }) => name)}`;
  },
  remove: (names) => sh`patiently swupd bundle-remove ${names}`,
  upgrade: (clean) => sh`patiently swupd update${clean ? sh`; patiently swupd clean` : sh``}`,
};

export const clear: System = {
  family: 'clear',
  packages: swupd,
  provides: () => ({
    awk: ['sysadmin-basic'],
    curl: ['curl'],
    find: ['findutils'],
    gzip: ['gzip'],
    openssl: ['openssl'],
    sed: ['sysadmin-basic'],
    tar: ['sysadmin-basic'],
    iptables: ['iptables'],
    conntrack: ['containers-basic'],
    tzdata: ['tzdata'],
  }),
  timeServices: () => [TIMESYNCD],
  trust: { folder: '/etc/ca-certs/trusted', extension: 'pem', refresh: sh`clrtrust generate` },
  readOnlyUsr: false,
  relaxesSelinux: false,
};
