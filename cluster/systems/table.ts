import type { Machine } from '../machine.ts';
import { clear } from './clear.ts';
import { coreos } from './coreos.ts';
import { debian } from './debian.ts';
import { flatcar } from './flatcar.ts';
import { redhat } from './redhat.ts';
import { suse } from './suse.ts';
import type { System } from './system.ts';

/** By what `/etc/os-release` gives as `ID` or in `ID_LIKE`. */
const SYSTEMS: [System, string[]][] = [
  [debian, ['debian', 'ubuntu']],
  [redhat, ['rhel', 'centos', 'almalinux', 'rocky', 'ol', 'fedora', 'amzn', 'openeuler', 'kylin']],
  [suse, ['suse', 'sles', 'opensuse', 'opensuse-leap', 'opensuse-tumbleweed']],
  [flatcar, ['flatcar']],
  [clear, ['clear-linux-os']],
];

export function systemOf({ id, like, variant, ostree }: Machine['os']): System | undefined {
  const found = [id, ...like]
    .map((name) => SYSTEMS.find(([, ids]) => ids.includes(name.toLowerCase()))?.[0])
    .find(Boolean);
  return found === redhat && (ostree || variant === 'coreos') ? coreos : found;
}

export const TRUST_FOLDERS = SYSTEMS.map(([{ trust }]) => trust.folder);

export function hasReadOnlyUsr({ os, state }: Machine): boolean {
  return systemOf(os)?.readOnlyUsr === true || state?.readOnly.includes('/usr') === true;
}
