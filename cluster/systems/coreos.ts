/** Fedora CoreOS, and whatever else boots from ostree. `/usr/local` and `/opt` lead to `/var`, so they can be written. */
import { sh } from '../shell.ts';
import { CHRONY, redhat } from './redhat.ts';
import { nevra, RPM_INSTALLED, rpmRepositoryFiles } from './rpm.ts';
import type { PackageManager, System } from './system.ts';

/** A daemon does the downloading, and has an environment of its own. This lasts until the next boot. */
const LEND_PROXY = sh`if [[ -n \${http_proxy-}\${https_proxy-} ]]; then
  mkdir -p /run/systemd/system/rpm-ostreed.service.d
  (umask 077; env | grep -E '^(https?_proxy|no_proxy|SSL_CERT_FILE)=' >/run/keelson-ostree.env)
  printf '[Service]\nEnvironmentFile=/run/keelson-ostree.env\n' >/run/systemd/system/rpm-ostreed.service.d/keelson.conf
  systemctl daemon-reload
  patiently rpm-ostree cleanup --repomd
  systemctl try-restart rpm-ostreed.service
fi`;

const rpmOstree: PackageManager = {
  format: 'ostree',
  installed: RPM_INSTALLED,
  held: sh`true`,
  locked: 'Transaction in progress',
  // Packages that are only added can be used at once, with no reboot.
  install: (packages, downloadOnly) => sh`${LEND_PROXY}
patiently rpm-ostree install --assumeyes --idempotent --allow-inactive ${downloadOnly ? '--download-only' : '--apply-live'} ${packages.map(nevra)}`,
  remove: (names) => sh`patiently rpm-ostree uninstall --idempotent ${names}
patiently rpm-ostree apply-live --allow-replacement`,
  // Zincati drives updates, and rpm-ostree otherwise leaves them to it.
  upgrade: (clean) => sh`${LEND_PROXY}
patiently rpm-ostree upgrade --bypass-driver${clean ? sh`; patiently rpm-ostree cleanup --base --repomd` : sh``}`,
  fingerprint: sh`ostree admin status`,
  repositoryFiles: (repository, key) => rpmRepositoryFiles('/etc/yum.repos.d', repository, key),
};

export const coreos: System = {
  ...redhat,
  family: 'coreos',
  packages: rpmOstree,
  timeServices: () => [CHRONY],
  readOnlyUsr: true,
};
