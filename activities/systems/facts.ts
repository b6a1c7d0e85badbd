/** The part of a host's facts that is about its operating system. It runs no package manager, so it is quick. */
import { sh } from '../../cluster/shell.ts';
import { CA_NAME, STOPPABLE_UNITS, SYSTEM_FILES, TIME_UNITS, type SystemState } from '../../cluster/systems/state.ts';
import { TRUST_FOLDERS } from '../../cluster/systems/table.ts';
import { TIMESYNCD } from '../../cluster/systems/time.ts';

const TIME_FILES = [
  '/etc/chrony.conf',
  '/etc/chrony/chrony.conf',
  '/etc/ntp.conf',
  '/etc/ntpsec/ntp.conf',
  TIMESYNCD.config,
];

/** For the script of facts, whose `section` and `file` it uses. */
export const SYSTEM_FACTS = sh`file 'vendor os' /usr/lib/os-release
section ostree; [[ -e /run/ostree-booted ]] && echo yes
section read-only; for path in /usr /usr/local; do [[ -e $path && ! -w $path ]] && echo "$path"; done
section lacks
command -v modprobe >/dev/null || echo modprobe
[[ ! -d /sys/kernel/security/apparmor ]] || command -v apparmor_parser >/dev/null || echo apparmor_parser
[[ -d /proc/sys/net/bridge ]] || modprobe --dry-run br_netfilter >/dev/null || echo br_netfilter
[[ -e /usr/share/selinux/packages/container.pp.bz2 ]] || echo container-selinux
[[ -e /usr/share/zoneinfo/Etc/GMT-8 ]] || echo tzdata
command -v update-ca-certificates update-ca-trust clrtrust >/dev/null || echo ca-certificates
file enforce /sys/fs/selinux/enforce
section zone; readlink /etc/localtime || [[ -e /etc/localtime ]] || echo zoneinfo/UTC
section 'system units'; systemctl show --property=Id,LoadState,ActiveState,UnitFileState ${[...TIME_UNITS, ...Object.values(STOPPABLE_UNITS)]}
paths=(${[...TIME_FILES, ...Object.values(SYSTEM_FILES)]})
for folder in ${TRUST_FOLDERS}; do paths+=("$folder"/${CA_NAME}*); done
section 'system files'; for path in "\${paths[@]}"; do [[ -f $path ]] && echo "$path"; done
for path in "\${paths[@]}"; do file "system file $path" "$path"; done`;

function lines(text: string): string[] {
  return text.split('\n').filter(Boolean);
}

function unitsOf(text: string): SystemState['units'] {
  const units = text.split('\n\n').flatMap((unit) => {
    const field = (name: string): string => new RegExp(`^${name}=(.*)$`, 'm').exec(unit)?.[1] ?? '';
    const state = { active: field('ActiveState') === 'active', enabled: field('UnitFileState') === 'enabled' };
    return ['', 'not-found'].includes(field('LoadState')) ? [] : [[field('Id'), state] as const];
  });
  return Object.fromEntries(units);
}

/** Undefined if the script had no such part. */
export function stateOf(section: (name: string) => string): SystemState | undefined {
  if (section('system units') === '') return undefined;
  const files = Object.fromEntries(
    lines(section('system files')).map((path) => [path, section(`system file ${path}`)]),
  );
  const [config, enforce] = [files[SYSTEM_FILES.selinux], section('enforce').trim()];
  const now = enforce === '' ? 'disabled' : enforce === '1' ? 'enforcing' : 'permissive';
  return {
    readOnly: lines(section('read-only')),
    lacks: lines(section('lacks')),
    selinux: config === undefined ? undefined : { now, atBoot: /^SELINUX="?(\w+)/m.exec(config)?.[1] ?? '' },
    timeZone: /zoneinfo\/(.*)/.exec(section('zone'))?.[1] ?? '',
    units: unitsOf(section('system units')),
    files,
  };
}
