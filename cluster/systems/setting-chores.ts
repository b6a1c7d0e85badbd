/** SELinux, the CAs that a host trusts, and the services and files that would be in a cluster's way. */
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh, type Script } from '../shell.ts';
import type { Chore, Situation } from './chore.ts';
import type { SelinuxState } from './settings.ts';
import { CA_NAME, STOPPABLE_UNITS, SYSTEM_FILES } from './state.ts';

export function selinuxWanted({ host, seen, state, system, joining }: Situation): SelinuxState | undefined {
  const { selinux, whenJoining } = host.settings.system.os ?? {};
  if (state.selinux === undefined) return undefined;
  const relaxed = joining && system.relaxesSelinux && seen.machine.os.id !== 'amzn' && state.selinux.now !== 'disabled';
  return selinux ?? (relaxed ? whenJoining?.selinux : undefined);
}

/** Only a reboot turns SELinux on or off, so until then the nearest mode has to do. */
function selinuxChores(situation: Situation): Chore[] {
  const [wanted, { selinux }] = [selinuxWanted(situation), situation.state];
  if (wanted === undefined || selinux === undefined) return [];
  const switches = selinux.now !== 'disabled' && (selinux.now === 'enforcing') !== (wanted === 'enforcing');
  if (!switches && selinux.atBoot === wanted) return [];
  const path = SYSTEM_FILES.selinux;
  return [
    {
      action: `make SELinux ${wanted}`,
      reason: switches ? `it is ${selinux.now}` : `it would be ${selinux.atBoot || 'unset'} after a reboot`,
      script: sh`${switches ? sh`setenforce ${wanted === 'enforcing' ? 1 : 0}` : sh``}
grep -q '^SELINUX=' ${path} || printf '\nSELINUX=\n' >>${path}
sed -i --follow-symlinks ${`s/^SELINUX=.*/SELINUX=${wanted}/`} ${path}`,
    },
  ];
}

export function trustChores({ host, seen, state, system: { trust } }: Situation): Chore[] {
  const debt = 'system-trust';
  const files = (host.settings.system.os?.trustedCas ?? []).map((pem, index) => ({
    path: `${trust.folder}/${CA_NAME}${index + 1}.${trust.extension}`,
    mode: '0644',
    content: `${pem}\n`,
  }));
  // Debian links each CA into another system's folder.
  const dropped = Object.keys(state.files).filter(
    (path) => path.startsWith(`${trust.folder}/${CA_NAME}`) && !files.some((file) => file.path === path),
  );
  const changed = files.filter(({ path, content }) => state.files[path] !== content);
  if (changed.length + dropped.length === 0 && !seen.owed.includes(debt)) return [];
  // Where the store's package is missing, it comes next, and takes them in as it is installed.
  const refresh = state.lacks.includes('ca-certificates') ? sh`` : trust.refresh;
  return [
    {
      action: 'update the CAs that it trusts',
      reason: 'they are not those of the inventory',
      diff: [...changed.map(({ path }) => `+${path}`), ...dropped.map((path) => `-${path}`)].join('\n'),
      debt,
      files: changed,
      script: sh`${[...dropped.map((path) => sh`rm -f ${path}`), refresh]}`,
    },
  ];
}

function unitChores({ host, seen, state, joining }: Situation): Chore[] {
  const { stoppedUnits = [], whenJoining } = host.settings.system.os ?? {};
  return [...stoppedUnits, ...((joining && whenJoining?.stoppedUnits) || [])]
    .filter((unit) => state.units[unit]?.active || state.units[unit]?.enabled)
    .filter((unit) => unit !== STOPPABLE_UNITS.unattendedUpgrades || seen.machine.os.id === 'ubuntu')
    .map((unit) => ({
      action: `turn off ${unit}`,
      reason: stoppedUnits.includes(unit) ? 'the inventory asks for it' : 'it would keep CNI plugins from running',
      // Flatcar's image wants locksmithd from under /usr, where disabling does not reach.
      script: sh`systemctl ${unit === STOPPABLE_UNITS.locksmithd ? 'mask' : 'disable'} --quiet --now ${unit}`,
    }));
}

function toggle(on: boolean, what: string, script: Script): Chore {
  return { action: `${on ? '' : 'no longer '}${what}`, reason: 'the inventory changed', script };
}

function kernelChores({ host, seen, state }: Situation): Chore[] {
  const path = SYSTEM_FILES.keptKernel;
  const wanted = host.settings.system.os?.keepsKernel === true && seen.machine.os.id === 'ubuntu';
  const [ours, theirs] = [path in state.files, /^\s*"linux-";/m.test(state.files[SYSTEM_FILES.unattended] ?? '')];
  const what = 'keep unattended upgrades off the kernel';
  if (!wanted) return ours ? [toggle(false, what, sh`rm -f ${path}`)] : [];
  const content = `${MANAGED_NOTICE}\nUnattended-Upgrade::Package-Blacklist:: "linux-";\n`;
  return ours || theirs ? [] : [{ ...toggle(true, what, sh``), files: [{ path, mode: '0644', content }] }];
}

function addressChores({ host, state, system }: Situation): Chore[] {
  const path = SYSTEM_FILES.addressOrder;
  const [live = '', line] = [state.files[path], 'precedence ::ffff:0:0/96 100 # keelson'];
  const what = 'prefer IPv4 among the addresses of a name';
  if (!host.settings.system.os?.prefersIpv4 || system.family === 'flatcar') {
    return live.includes(line) ? [toggle(false, what, sh`sed -i '/ # keelson$/d' ${path}`)] : [];
  }
  if (/^precedence\s+::ffff:0:0\/96\s+100\b/m.test(live)) return [];
  const content = `${live.replace(/[^\n]$/, '$&\n')}${line}\n`;
  return [{ ...toggle(true, what, sh``), files: [{ path, mode: '0644', content }] }];
}

function nameChores({ host, seen: { machine }, joining }: Situation): Chore[] {
  if (!joining || !host.settings.system.os?.takesName || machine.hostname === host.name) return [];
  const script = sh`hostnamectl set-hostname -- ${host.name}`;
  return [{ action: `set its hostname to ${host.name}`, reason: `it is ${machine.hostname}`, script }];
}

export function settingChores(situation: Situation): Chore[] {
  return [selinuxChores, unitChores, kernelChores, addressChores, nameChores].flatMap((chores) => chores(situation));
}
