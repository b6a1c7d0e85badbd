/** Differences, as the lines of a plan. */
import { structuredPatch } from 'diff';
import { versionOf, type Component, type ComponentDrift, type FileChange } from '../components.ts';
import type { Observation } from '../facts.ts';
import type { HostDrift } from '../host-drift.ts';
import type { Json, JsonObject } from '../json.ts';
import { describePath } from '../keyed.ts';
import type { Change } from '../plan.ts';
import type { NodeScope } from '../scope.ts';
import { at, leaves, type SettingChange } from '../settings.ts';

type Line = Omit<Change, 'host'>;

const SECRET_NAME = /(password|secret|token)$/i;
const REASONS = { inventory: 'the inventory changed', edited: 'it was edited by hand' };

function reasonFor(changes: { cause: keyof typeof REASONS }[]): string {
  return [...new Set(changes.map(({ cause }) => REASONS[cause]))].join(', and ');
}

function textDiff(label: string, from: string, to: string): string {
  const { hunks } = structuredPatch('', '', from, to, '', '', { context: 1 });
  return hunks.flatMap(({ lines }) => [`@@ ${label}`, ...lines.filter((line) => !line.startsWith('\\'))]).join('\n');
}

function show(path: string[], value: Json): string {
  if (SECRET_NAME.test(path.at(-1) ?? '') && typeof value === 'string') return '(hidden)';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function settingDiff({ path, from, to }: SettingChange): string {
  const name = describePath(path);
  if ([from, to].some((value) => typeof value === 'string' && value.includes('\n'))) {
    return textDiff(name, String(from ?? ''), String(to ?? ''));
  }
  const line = (sign: string, value?: Json): string[] =>
    value === undefined ? [] : [`${sign}${name}: ${show(path, value)}`];
  return [...line('-', from), ...line('+', to)].join('\n');
}

function fileDiff({ path, wanted, live }: FileChange): string {
  if (wanted === undefined) return `@@ ${path} is removed`;
  if (wanted.content === live) return `@@ ${path} gets mode ${wanted.mode} and owner ${wanted.owner ?? 'root'}`;
  return wanted.sensitive ? `@@ ${path} holds secrets, and is not shown` : textDiff(path, live ?? '', wanted.content);
}

export function settingLines(action: string, changes: SettingChange[], restarts?: string[]): Line[] {
  if (changes.length === 0) return [];
  return [{ action, reason: reasonFor(changes), diff: changes.map(settingDiff).join('\n'), restarts }];
}

export function keptSettings(what: string, kept: JsonObject): string[] {
  return leaves(kept).map((path) => {
    const value = at(kept, ...path) ?? null;
    const setting = value === null ? `lacks ${describePath(path)}` : `has ${describePath(path)}: ${show(path, value)}`;
    return `${what} ${setting}. Keelson did not set that, and keeps it.`;
  });
}

export function componentLines(
  component: Component,
  drift: ComponentDrift,
  scope: NodeScope,
  seen: Observation,
): Line[] {
  const restarts = component.effect === 'restart' ? [component.name] : undefined;
  const lines: Line[] = drift.programs.map((program) => {
    const [from, to] = [seen.programs[program]?.version, versionOf(program, scope.release)];
    const reason = from === to ? 'it was replaced by hand' : `the host has ${from ?? 'none'}`;
    return { action: `install ${program} ${to}`, reason, restarts };
  });
  if (drift.files.length > 0) {
    const diff = drift.files.map(fileDiff).join('\n');
    lines.push({ action: `configure ${component.name}`, reason: reasonFor(drift.files), diff, restarts });
  }
  const unfinished = {
    action: `${component.effect} ${component.name}`,
    reason: 'an earlier change was cut short',
    restarts,
  };
  return lines.length === 0 && drift.owed ? [unfinished] : lines;
}

export function driftLines(drift: HostDrift, scope: NodeScope, seen: Observation): Line[] {
  const sysctls = drift.sysctls.filter(({ writable }) => writable);
  const endpoint: SettingChange = {
    path: ['server'],
    from: seen.kubeletEndpoint,
    to: drift.kubeletEndpoint,
    cause: 'inventory',
  };
  const missing = drift.pods.filter(
    ({ pod }) => !seen.owed.includes(pod) && Object.keys(seen.manifests[pod] ?? {}).length === 0,
  );
  const only = (condition: boolean, line: Line): Line[] => (condition ? [line] : []);
  return [
    ...only(drift.swap, { action: 'turn swap off', reason: 'it is on' }),
    ...only(drift.hostsEntry, {
      action: 'configure /etc/hosts',
      reason: "it does not name the API's balancer as the inventory does",
    }),
    ...only(sysctls.length > 0, {
      action: 'set kernel parameters',
      reason: 'they are not as Kubernetes and the inventory need them',
      diff: sysctls.map(({ key, from, to }) => `-${key}: ${from}\n+${key}: ${to}`).join('\n'),
    }),
    ...drift.components.flatMap((one) => componentLines(one.component, one, scope, seen)),
    ...drift.stoppedUnits.map((unit) => ({ action: `start ${unit}`, reason: 'it is not running' })),
    ...settingLines('configure kubelet', drift.kubeletConfig.changes, ['kubelet']),
    ...settingLines("change the kubelet's API endpoint", drift.kubeletEndpoint ? [endpoint] : [], ['kubelet']),
    ...settingLines("reissue the API server's certificate", drift.certificate.changes),
    ...drift.pods.flatMap(({ pod, changes }) =>
      settingLines(`configure ${pod}`, changes, pod === 'etcd' ? [pod, 'kube-apiserver'] : [pod]),
    ),
    ...missing.map(({ pod }) => ({ action: `start ${pod}`, reason: 'its manifest is missing or does not parse' })),
  ];
}
