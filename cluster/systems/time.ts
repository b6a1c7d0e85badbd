/** The configuration of each time daemon. */
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh, type Script } from '../shell.ts';
import type { TimeConfig } from './settings.ts';
import type { TimeService } from './system.ts';

export const TIMESYNCD: TimeService = {
  daemon: 'timesyncd',
  unit: 'systemd-timesyncd.service',
  config: '/etc/systemd/timesyncd.conf.d/keelson.conf',
};

function nameOf(server: string): string {
  return server.split(/\s/)[0] ?? '';
}

/** `pool` keeps looking for more servers behind a name, which only a pool has. */
function source(server: string): string {
  return `${/(^|\.)pool\./.test(nameOf(server)) ? 'pool' : 'server'} ${server}`;
}

function linesOf({ daemon, driftFile }: TimeService, config: TimeConfig): string[] {
  if (daemon === 'timesyncd') return ['[Time]', 'NTP=', `NTP=${config.servers.map(nameOf).join(' ')}`];
  const drift = `driftfile ${config.driftFile ?? driftFile}`;
  if (daemon === 'chrony') {
    const servers = config.servers.map((server) => `server ${server}`);
    return [...servers, drift, `makestep 1.0 ${config.alwaysSteps ? -1 : 3}`, 'rtcsync'];
  }
  return [
    ...(config.alwaysSteps ? ['tinker panic 0'] : []),
    drift,
    ...config.servers.map(source),
    'restrict default kod nomodify noquery limited',
    'restrict source nomodify noquery',
    ...config.restrict.map((who) => `restrict ${who}`),
    ...config.interfaces.map((rule) => `interface ${rule}`),
  ];
}

export function timeConfigText(service: TimeService, config: TimeConfig): string {
  return [MANAGED_NOTICE, ...linesOf(service, config), ''].join('\n');
}

/** Sets the clock in one step, while the daemon is stopped. timesyncd does that by itself as it starts. */
export function stepClock({ daemon, config }: TimeService): Script {
  if (daemon === 'timesyncd') return sh`true`;
  return daemon === 'chrony' ? sh`timeout -k 5 60 chronyd -q -f ${config}` : sh`timeout -k 5 60 ntpd -gq -c ${config}`;
}

/** Whether a file of someone else's, such as Kubespray's, already has all that the inventory asks for. */
export function saysTheSame(live: string, service: TimeService, config: TimeConfig): boolean {
  const directives = (text: string): string[] =>
    text
      .split('\n')
      .map((line) =>
        line
          .trim()
          .split(/\s+/)
          .join(' ')
          .replace(/^pool /, 'server '),
      )
      .filter(
        (line) =>
          /^(server|interface|tinker|makestep|NTP=|restrict (?!-[46] |default|source))/.test(line) ||
          (config.driftFile !== undefined && line.startsWith('driftfile ')),
      )
      .sort();
  return directives(live).join('\n') === directives(timeConfigText(service, config)).join('\n');
}
