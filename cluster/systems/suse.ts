/** SUSE Linux Enterprise, openSUSE Leap and Tumbleweed. */
import { sh, type Script } from '../shell.ts';
import { USUAL_PACKAGES } from './needs.ts';
import { resolveVersions } from './packages.ts';
import { CHRONY } from './redhat.ts';
import { RPM_INSTALLED, RPM_LOCKED, rpmRepositoryFiles } from './rpm.ts';
import type { PackageManager, System } from './system.ts';

/** 102 and 103 ask for a restart of the host or of zypper, and 106 says that a repository was passed over. */
const ZYPPER = sh`patiently zypper --non-interactive --gpg-auto-import-keys`;
const SUCCEEDED = sh`[[ $? == 10[236] ]]`;

function offered(name: string): Script {
  return sh`${ZYPPER} --no-refresh search --details --match-exact --type package ${name} | cut -s -d '|' -f 4`;
}

const zypper: PackageManager = {
  format: 'rpm',
  installed: RPM_INSTALLED,
  held: sh`[[ ! -f /etc/zypp/locks ]] || sed -n 's/^solvable_name: *//p' /etc/zypp/locks`,
  locked: `System management is locked|${RPM_LOCKED}`,
  install: (packages, downloadOnly) => sh`${ZYPPER} refresh || echo 'Not every repository answered. The others may do.'
${resolveVersions(packages, offered)}
${ZYPPER} --no-refresh install --no-recommends --oldpackage ${downloadOnly ? sh`--download-only ` : sh``}"\${wanted[@]}" || ${SUCCEEDED}`,
  remove: (names) => sh`${ZYPPER} remove ${names} || ${SUCCEEDED}`,
  hold: (names, held) => sh`${ZYPPER} ${held ? 'addlock' : 'removelock'} ${names}`,
  // A rolling release moves from snapshot to snapshot, which `update` would do by halves.
  upgrade: (clean) => sh`${ZYPPER} refresh
if grep -Eq '^ID="?opensuse-(tumbleweed|slowroll)' /etc/os-release; then verb=dist-upgrade; else verb=update; fi
${ZYPPER} "$verb" || ${SUCCEEDED}${clean ? sh`; ${ZYPPER} clean` : sh``}`,
  repositoryFiles: (repository, key) => rpmRepositoryFiles('/etc/zypp/repos.d', repository, key),
};

export const suse: System = {
  family: 'suse',
  packages: zypper,
  provides: () => ({
    ...USUAL_PACKAGES,
    curl: ['curl', 'ca-certificates-mozilla'],
    apparmor_parser: ['apparmor-parser'],
    'container-selinux': ['container-selinux'],
    tzdata: ['timezone'],
    ntp: ['ntp'],
  }),
  timeServices: () => [
    CHRONY,
    { daemon: 'ntp', unit: 'ntpd.service', config: '/etc/ntp.conf', driftFile: '/var/lib/ntp/drift/ntp.drift' },
  ],
  trust: { folder: '/etc/pki/trust/anchors', extension: 'pem', refresh: sh`update-ca-certificates` },
  readOnlyUsr: false,
  relaxesSelinux: false,
};
