/** What an inventory asks of a host's operating system. */
import type { DownloadSource } from '../spec.ts';

export type TimeDaemon = 'chrony' | 'ntp' | 'ntpsec' | 'timesyncd';
export type SelinuxState = 'enforcing' | 'permissive' | 'disabled';

export interface OsSettings {
  allowUnknown?: boolean;
  packages?: PackageSettings;
  time?: TimeSettings;
  selinux?: SelinuxState;
  /** Services that must not run. */
  stoppedUnits?: string[];
  /** Defaults. A host that has joined is not held to them, so that a changed default never changes a cluster. */
  whenJoining?: Pick<OsSettings, 'selinux' | 'stoppedUnits'>;
  /** Whether a host that joins takes its name in the inventory. */
  takesName?: boolean;
  keepsKernel?: boolean;
  prefersIpv4?: boolean;
  /** In PEM. */
  trustedCas?: string[];
  subscription?: Subscription;
}

export interface PackageSettings {
  withoutProxy?: boolean;
  lockSeconds?: number;
  epel?: boolean;
  rhelRepositories?: boolean;
  oracleRepositories?: boolean;
  /** Packages to layer over Fedora CoreOS. */
  layered?: string[];
  cleanAfterUpgrade?: boolean;
}

export interface TimeSettings {
  /** By default, the one that the host has, or else its system's usual one. */
  daemon?: TimeDaemon;
  /** Absent when the daemon keeps the configuration that it has. */
  config?: TimeConfig;
  stepsAtOnce: boolean;
  zone?: string;
}

export interface TimeConfig {
  /** Each is a name or an address, and then options. */
  servers: string[];
  restrict: string[];
  interfaces: string[];
  driftFile?: string;
  alwaysSteps: boolean;
}

export interface Subscription {
  login:
    { organisation: string; activationKey: string } | { organisation?: string; username: string; password: string };
  purpose: { role?: string; usage?: string; serviceLevel?: string };
  checkSeconds: number;
}

export type OwnProgram = 'containerd' | 'runc';

/** Where a host differs from the cluster. The cluster names no version of a program on which its nodes disagree. */
export interface OwnPrograms {
  versions?: Partial<Record<OwnProgram, string>>;
  downloads?: Partial<Record<OwnProgram, DownloadSource>>;
}
