/** Where the settings that Kubespray's etcd members keep stand in the way of a join or an upgrade. */
import semver from 'semver';
import { agrees, variablesIn } from '../adoption/kubespray/etcd-settings.ts';
import { kubesprayOf } from '../adoption/kubespray/remembered.ts';
import { reached, type Facts } from '../facts.ts';
import type { HostSpec } from '../spec.ts';
import type { NodeWork } from '../work.ts';
import type { Findings } from './findings.ts';
import { installedOn } from './versions.ts';

/** One member that passes its quota makes them all read-only. */
const LIMITS = { 'quota-backend-bytes': 'ETCD_QUOTA_BACKEND_BYTES', 'max-request-bytes': 'ETCD_MAX_REQUEST_BYTES' };

function settingsOn(host: HostSpec, facts: Facts): Map<string, string> {
  const file = kubesprayOf(host) && reached(facts.hosts.get(host.name))?.files.etcd?.['/etc/etcd.env'];
  return variablesIn(file?.live?.content ?? '');
}

export function checkInheritedLimits(members: HostSpec[], joins: HostSpec[], facts: Facts, findings: Findings): void {
  for (const [flag, name] of Object.entries(LIMITS)) {
    const values = members.map((host) => settingsOn(host, facts).get(name));
    const kept = values.find((value) => !agrees(name, value, undefined));
    if (kept === undefined) continue;
    for (const host of joins.filter(({ roles, settings }) => roles.etcd && !settings.etcd?.flags[flag])) {
      const message = `etcd's members have ${name}=${kept}, and it would join without that.`;
      findings.refuse(message, `Set ${name.toLowerCase()}: ${kept}.`, host.name);
    }
  }
}

/** With the v2 API on, a health check is written to the log, and 3.6 panics as it reads that again. */
export function checkV2Api(hosts: HostSpec[], turns: NodeWork[], facts: Facts, findings: Findings): void {
  for (const host of hosts.filter((one) => agrees('', settingsOn(one, facts).get('ETCD_ENABLE_V2'), 'true'))) {
    const seen = reached(facts.hosts.get(host.name));
    const from = seen && installedOn(seen).etcd;
    const arrives = turns.some((turn) => turn.host === host.name && semver.gte(turn.release.etcd, '3.6.0'));
    if (!arrives || from === undefined || semver.gte(from, '3.6.0')) continue;
    findings.refuse(
      'Its etcd has the v2 API on, and etcd 3.6 does not start from the log that this leaves.',
      'At the versions that run, apply `etcd_extra_vars: {ETCD_ENABLE_V2: "false"}` with `etcd_snapshot_count: 100`. Then put the count back, and upgrade.',
      host.name,
    );
  }
}
