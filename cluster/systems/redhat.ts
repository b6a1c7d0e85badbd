/** RHEL, CentOS Stream, Alma, Rocky, Oracle Linux, Fedora, Amazon Linux and their kin. */
import { sh } from '../shell.ts';
import { USUAL_PACKAGES } from './needs.ts';
import { nevra, RPM_INSTALLED, RPM_LOCKED, rpmRepositoryFiles } from './rpm.ts';
import type { PackageManager, System, TimeService } from './system.ts';

/** Left to itself, dnf waits for a lock for ever. */
const DNF = sh`patiently dnf --assumeyes --setopt=exit_on_lock=True \${SSL_CERT_FILE:+"--setopt=sslcacert=$SSL_CERT_FILE"}`;

const dnf: PackageManager = {
  format: 'rpm',
  installed: RPM_INSTALLED,
  // dnf 4 writes NAME-EPOCH:VERSION-RELEASE.*, and dnf 5 writes TOML.
  held: sh`{ cat /etc/dnf/plugins/versionlock.list /etc/dnf/versionlock.toml 2>/dev/null || true; } |
  sed -nE -e 's/^name *= *"(.*)"$/\1/p' -e t -e 's/^([^#! ]+)-[^- ]+-[^- ]+$/\1/p'`,
  locked: `already locked by|${RPM_LOCKED}`,
  install(packages, downloadOnly) {
    const options = [
      '--setopt=install_weak_deps=False',
      // Kubernetes' own instructions exclude its packages in their repository's file. dnf 5 says * for all.
      ...(packages.some(({ version }) => version !== undefined) ? ['--setopt=disable_excludes=all,*'] : []),
      ...(downloadOnly ? ['--downloadonly', '--setopt=keepcache=True'] : []),
    ];
    return sh`${DNF} install ${options} ${packages.map(nevra)}`;
  },
  remove: (names) => sh`${DNF} remove --setopt=clean_requirements_on_remove=False ${names}`,
  hold: (names, held) => sh`[[ $(dnf --help) == *versionlock* ]] || ${DNF} install 'dnf-command(versionlock)'
${DNF} versionlock ${held ? 'add' : 'delete'} ${names}`,
  upgrade: (clean) => sh`${DNF} upgrade${clean ? sh`; ${DNF} clean packages` : sh``}`,
  repositoryFiles: (repository, key) => rpmRepositoryFiles('/etc/yum.repos.d', repository, key),
};

export const CHRONY: TimeService = {
  daemon: 'chrony',
  unit: 'chronyd.service',
  config: '/etc/chrony.conf',
  driftFile: '/var/lib/chrony/drift',
};

const NTPD = { unit: 'ntpd.service', config: '/etc/ntp.conf', driftFile: '/var/lib/ntp/drift' };

export const redhat: System = {
  family: 'redhat',
  packages: dnf,
  provides: ({ kernel }) => ({
    ...USUAL_PACKAGES,
    // From release 10 on, it is not among the modules that every host has.
    ...(/\.el[1-9]\d[._]/.test(kernel) && { br_netfilter: [`kernel-modules-extra-${kernel}`] }),
    'container-selinux': ['container-selinux'],
    ntp: ['ntp'],
    ntpsec: ['ntpsec'],
  }),
  timeServices: () => [CHRONY, { daemon: 'ntpsec', ...NTPD }, { daemon: 'ntp', ...NTPD }],
  trust: { folder: '/etc/pki/ca-trust/source/anchors', extension: 'crt', refresh: sh`update-ca-trust extract` },
  readOnlyUsr: false,
  relaxesSelinux: true,
};
