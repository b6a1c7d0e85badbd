/** What dnf, zypper and rpm-ostree share. */
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh } from '../shell.ts';
import type { HostFile } from '../spec.ts';
import type { Package, Repository } from './system.ts';

export const RPM_INSTALLED = sh`rpm --query --all --queryformat '%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n'`;

export const RPM_LOCKED = 'transaction lock';

/** As dnf takes it. It matches a version whole, so a part of one needs a pattern. */
export function nevra({ name, version }: Package): string {
  return version === undefined ? name : `${name}-${version}${/^\d+\.\d+$/.test(version) ? '.*' : ''}`;
}

export function rpmRepositoryFiles(folder: string, { name, url, unsigned }: Repository, key?: string): HostFile[] {
  const keyPath = `/etc/pki/rpm-gpg/RPM-GPG-KEY-${name}`;
  const lines = [`[${name}]`, `name=${name}`, `baseurl=${url}`, 'enabled=1', `gpgcheck=${unsigned ? 0 : 1}`];
  const content = [MANAGED_NOTICE, ...lines, ...(key ? [`gpgkey=file://${keyPath}`] : []), ''].join('\n');
  return [
    ...(key ? [{ path: keyPath, mode: '0644', content: key }] : []),
    { path: `${folder}/${name}.repo`, mode: url.includes('@') ? '0600' : '0644', content },
  ];
}
