import type { SelinuxState } from './settings.ts';

/** How a host's operating system stands. */
export interface SystemState {
  /** Which of `/usr` and `/usr/local` cannot be written. */
  readOnly: string[];
  /** Of what only some hosts need. */
  lacks: string[];
  /** Absent where it is not installed. */
  selinux?: { now: SelinuxState; atBoot: string };
  timeZone: string;
  /** Those that exist, of the units that Keelson may start or stop. */
  units: Record<string, { active: boolean; enabled: boolean }>;
  /** Those that exist, of the files that Keelson may write or has to read. */
  files: Record<string, string>;
}

export const TIME_UNITS = ['chrony', 'chronyd', 'ntpsec', 'ntp', 'ntpd', 'systemd-timesyncd'].map(
  (name) => `${name}.service`,
);

export const STOPPABLE_UNITS = {
  fapolicyd: 'fapolicyd.service',
  locksmithd: 'locksmithd.service',
  unattendedUpgrades: 'unattended-upgrades.service',
} as const;

export const SYSTEM_FILES = {
  selinux: '/etc/selinux/config',
  addressOrder: '/etc/gai.conf',
  keptKernel: '/etc/apt/apt.conf.d/99keelson-kernel',
  unattended: '/etc/apt/apt.conf.d/50unattended-upgrades',
} as const;

/** Before the number and the extension of each CA's file. */
export const CA_NAME = 'keelson-ca-';
