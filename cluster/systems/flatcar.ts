/** Flatcar Container Linux: an image that updates itself, with no packages and nothing to write to under `/usr`. */
import { sh } from '../shell.ts';
import type { System } from './system.ts';
import { TIMESYNCD } from './time.ts';

export const flatcar: System = {
  family: 'flatcar',
  provides: () => ({}),
  timeServices: () => [
    TIMESYNCD,
    { daemon: 'ntp', unit: 'ntpd.service', config: '/etc/ntp.conf', driftFile: '/var/lib/ntp/ntp.drift' },
  ],
  trust: { folder: '/etc/ssl/certs', extension: 'pem', refresh: sh`update-ca-certificates` },
  readOnlyUsr: true,
  relaxesSelinux: false,
};
