import { textDiff } from '../planner/describe.ts';
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh, type Script } from '../shell.ts';
import type { Chore, Situation } from './chore.ts';
import { TIME_UNITS } from './state.ts';
import type { TimeService } from './system.ts';
import { saysTheSame, stepClock, timeConfigText } from './time.ts';

const DEBT = 'system-time';

/** Undefined if the inventory names a daemon that this system cannot have. */
export function timeServiceOf({ host, seen, state, system }: Situation): TimeService | undefined {
  const services = system.timeServices(seen.machine);
  const asked = host.settings.system.os?.time?.daemon;
  if (asked) return services.find(({ daemon }) => daemon === asked);
  const present = services.filter(({ daemon, unit }) => daemon !== 'timesyncd' && state.units[unit]);
  return present.find(({ unit }) => state.units[unit]?.active) ?? (system.packages && present[0]) ?? services[0];
}

function backupOf(path: string): string {
  return `${path}.before-keelson`;
}

function restart(unit: string): Script {
  return sh`systemctl restart ${unit} || { journalctl --unit ${unit} --lines 10 --output cat --no-pager >&2; exit 1; }`;
}

/** Gives back the configuration that a package came with, once Keelson no longer writes it. */
function givingBack({ state, seen, system }: Situation, managed?: string): Chore[] {
  const services = new Map(system.timeServices(seen.machine).map((service) => [service.config, service]));
  return [...services.values()]
    .filter(({ config }) => config !== managed)
    .filter(
      ({ config, daemon }) =>
        state.files[config]?.startsWith(MANAGED_NOTICE) || seen.owed.includes(`${DEBT}-${daemon}`),
    )
    .map(({ config, unit, daemon }) => ({
      action: `put ${config} back as it was`,
      reason: 'the inventory no longer has it written',
      debt: `${DEBT}-${daemon}`,
      script: sh`if [[ -e ${backupOf(config)} ]]; then mv -fT ${backupOf(config)} ${config}
elif grep -qsF ${MANAGED_NOTICE} ${config}; then rm ${config}; fi
! systemctl is-active --quiet ${unit} || systemctl restart ${unit}`,
    }));
}

function daemonChores(situation: Situation, service: TimeService, stepsAtOnce: boolean): Chore[] {
  const { host, seen, state } = situation;
  const { unit, config: path, daemon } = service;
  const [config, live] = [host.settings.system.os?.time?.config, state.files[path]];
  const content = config && timeConfigText(service, config);
  const theirs = live !== undefined && !live.startsWith(MANAGED_NOTICE);
  const rewrites = config && content !== live && !(theirs && saysTheSame(live, service, config));
  const rivals = TIME_UNITS.filter((one) => one !== unit && (state.units[one]?.active || state.units[one]?.enabled));
  const reason = [
    rewrites && 'the inventory has it configured otherwise',
    !state.units[unit]?.active && 'it is not running',
    !state.units[unit]?.enabled && 'it does not start at boot',
    rivals.length > 0 && `${rivals.join(', ')} keeps it now`,
    seen.owed.includes(DEBT) && 'an earlier change was cut short',
  ].find(Boolean);
  if (!reason) return [];
  // Flatcar's image wants timesyncd from under /usr, where disabling does not reach.
  const turnOff = situation.system.family === 'flatcar' ? 'mask' : 'disable';
  return [
    {
      action: `keep the time with ${daemon}`,
      reason,
      restarts: [daemon],
      debt: DEBT,
      ...(rewrites &&
        content && {
          diff: textDiff(path, live ?? '', content),
          before: theirs ? sh`cp -a ${path} ${backupOf(path)}` : sh``,
          files: [{ path, mode: '0644', content }],
        }),
      script: sh`${[
        ...rivals.map((rival) => sh`systemctl ${turnOff} --quiet --now ${rival}`),
        sh`systemctl unmask --quiet ${unit}; systemctl enable --quiet ${unit}`,
        ...(stepsAtOnce ? [stepping(service)] : [restart(unit)]),
      ]}`,
    },
  ];
}

/** The daemon comes back even if no server answered. */
export function stepping(service: TimeService): Script {
  return sh`systemctl stop ${service.unit}
status=0; ${stepClock(service)} >&2 || status=$?
${restart(service.unit)}
((status == 0)) || { echo 'The clock could not be set.' >&2; exit 1; }`;
}

/** What timedatectl would do, but that needs D-Bus, which a minimal system lacks. */
function setZone(zone: string): Script {
  const path = `/usr/share/zoneinfo/${zone}`;
  return sh`[[ -f ${path} ]] || { echo ${`There is no time zone ${zone}.`} >&2; exit 1; }
[[ ! -f /etc/timezone ]] || echo ${zone} >/etc/timezone
ln -sfT ${`..${path}`} /etc/localtime`;
}

export function timeChores(situation: Situation): Chore[] {
  const { time } = situation.host.settings.system.os ?? {};
  const service = time && timeServiceOf(situation);
  const { timeZone } = situation.state;
  return [
    ...givingBack(situation, time?.config && service?.config),
    ...(service ? daemonChores(situation, service, time.stepsAtOnce) : []),
    ...(time?.zone && time.zone !== timeZone
      ? [
          {
            action: `set the time zone to ${time.zone}`,
            reason: `it is ${timeZone || 'not known'}`,
            script: setZone(time.zone),
          },
        ]
      : []),
  ];
}
