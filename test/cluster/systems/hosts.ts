import { osOf } from '../../../activities/host/machine.ts';
import type { Observation } from '../../../cluster/facts.ts';
import type { Machine } from '../../../cluster/machine.ts';
import type { SystemState } from '../../../cluster/systems/state.ts';
import { blankHost } from '../facts.ts';
import { aHost, aMachine } from '../specs.ts';

/** The lines of each system's `/etc/os-release` that identify it, quoted as its makers quote them. */
export const RELEASES = {
  debian12: 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nVERSION_ID="12"\nVERSION_CODENAME=bookworm\nID=debian',
  ubuntu22: 'PRETTY_NAME="Ubuntu 22.04 LTS"\nVERSION_ID="22.04"\nID=ubuntu\nID_LIKE=debian\nUBUNTU_CODENAME=jammy',
  ubuntu24: 'PRETTY_NAME="Ubuntu 24.04 LTS"\nVERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian\nUBUNTU_CODENAME=noble',
  rhel: 'ID="rhel"\nID_LIKE="fedora"\nVERSION_ID="9.4"\nPLATFORM_ID="platform:el9"\nPRETTY_NAME="Red Hat Enterprise Linux 9.4 (Plow)"',
  centos: 'ID="centos"\nID_LIKE="rhel fedora"\nVERSION_ID="9"\nPRETTY_NAME="CentOS Stream 9"',
  alma: 'ID="almalinux"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\nPRETTY_NAME="AlmaLinux 9.4 (Seafoam Ocelot)"',
  rocky: 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\nPRETTY_NAME="Rocky Linux 9.4 (Blue Onyx)"',
  oracle: 'ID="ol"\nID_LIKE="fedora"\nVARIANT_ID="server"\nVERSION_ID="9.4"\nPRETTY_NAME="Oracle Linux Server 9.4"',
  fedora:
    'ID=fedora\nVERSION_ID=40\nVERSION_CODENAME=""\nPRETTY_NAME="Fedora Linux 40 (Server Edition)"\nVARIANT_ID=server',
  amazon: 'ID="amzn"\nID_LIKE="fedora"\nVERSION_ID="2023"\nPRETTY_NAME="Amazon Linux 2023"',
  sles: 'VERSION_ID="15.5"\nPRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"\nID="sles"\nID_LIKE="suse"',
  leap: 'ID="opensuse-leap"\nID_LIKE="suse opensuse"\nVERSION_ID="15.6"\nPRETTY_NAME="openSUSE Leap 15.6"',
  tumbleweed:
    '# VERSION="20240101"\nID="opensuse-tumbleweed"\nID_LIKE="opensuse suse"\nVERSION_ID="20240101"\nPRETTY_NAME="openSUSE Tumbleweed"',
  flatcar:
    'ID=flatcar\nID_LIKE=coreos\nVERSION_ID=3815.2.0\nPRETTY_NAME="Flatcar Container Linux by Kinvolk 3815.2.0 (Oklo)"',
  coreos:
    'ID=fedora\nVERSION_ID=40\nVERSION_CODENAME=""\nPRETTY_NAME="Fedora CoreOS 40.20240416.3.1"\nVARIANT_ID=coreos',
  clear: 'ID=clear-linux-os\nID_LIKE=clear-linux-os\nVERSION_ID=41780\nPRETTY_NAME="Clear Linux OS"',
  alpine: 'ID=alpine\nVERSION_ID=3.19.1\nPRETTY_NAME="Alpine Linux v3.19"',
};

export type Release = keyof typeof RELEASES;

export const RUNNING = { active: true, enabled: true };

export function machineWith(release: Release, state: Partial<SystemState> = {}, more: Partial<Machine> = {}): Machine {
  return {
    ...aMachine(),
    os: osOf(RELEASES[release]),
    state: { readOnly: [], lacks: [], timeZone: 'UTC', units: {}, files: {}, ...state },
    ...more,
  };
}

export function seenWith(machine: Machine, more: Partial<Observation> = {}): Observation {
  return blankHost(aHost(), { machine, ...more });
}

/** A CA that signs nothing: its key was never kept. */
export const CA = `-----BEGIN CERTIFICATE-----
MIIBODCB66ADAgECAhQpqLDDL+wX6bq4mrO2uJGQje6c7DAFBgMrZXAwETEPMA0G
A1UEAwwGbWlycm9yMCAXDTI2MTIyNjEwMzcyNloYDzIxMjYxMjAyMTAzNzI2WjAR
MQ8wDQYDVQQDDAZtaXJyb3IwKjAFBgMrZXADIQCP5DH4Lxoo7NUijsmbM8gCPDbB
QOYob1i0jYG4u7r7vKNTMFEwHQYDVR0OBBYEFDXUFHMduAatfD0pj9Xy4noNJJ68
MB8GA1UdIwQYMBaAFDXUFHMduAatfD0pj9Xy4noNJJ68MA8GA1UdEwEB/wQFMAMB
Af8wBQYDK2VwA0EAWRKAVMae5vKNEiv/HzcFjdpvNGOyBXOlB54PQlKcPVl86d0c
xQmjXqorUh3IP4uT26zM+4n9eaWrN3LX/rW9Dw==
-----END CERTIFICATE-----`;
