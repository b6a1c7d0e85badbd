/** Differences, as the lines of a plan. */
import { structuredPatch } from 'diff';
import { versionOf, type Component } from '../components.ts';
import type { ComponentDrift, FileChange } from '../drift.ts';
import type { Observation } from '../facts.ts';
import type { HostDrift } from '../host-drift.ts';
import type { Json, JsonObject } from '../json.ts';
import { describePath } from '../keyed.ts';
import type { Change } from '../plan.ts';
import type { NodeScope } from '../scope.ts';
import { at, leaves, type SettingChange } from '../settings.ts';

type Line = Omit<Change, 'host'>;

/** More kept settings than this share one warning. An adopted cluster can have dozens. */
const MOST_APART = 3;
const HIDDEN = '(hidden)';
const SECRET_NAME = /(password|secret|token|^auth|^authorization)\]?$/i;
const SECRET_VALUE = /((?:password|secret|token|auth|authorization)["']?[ \t]{0,8}[:=][ \t]{0,8})\S.*/gi;
export const REASONS = { inventory: 'the inventory changed', edited: 'it was edited by hand' };

function reasonFor(changes: { cause: keyof typeof REASONS }[]): string {
  return [...new Set(changes.map(({ cause }) => REASONS[cause]))].join(', and ');
}

/** What a host holds now may be a secret that the inventory no longer has, which nothing else would know to hide. */
function withoutSecrets(text: string): string {
  return text.replace(SECRET_VALUE, `$1${HIDDEN}`).replace(/(?<=:\/\/)[^\s/"]+(?=@)/g, HIDDEN);
}

export function textDiff(label: string, from: string, to: string, wasPrivate = false): string {
  const { hunks } = structuredPatch('', '', from, to, '', '', { context: 1 });
  const shown = (line: string): string =>
    line.startsWith('-') ? (wasPrivate ? `-${HIDDEN}` : withoutSecrets(line)) : line;
  return hunks
    .flatMap(({ lines }) => [`@@ ${label}`, ...lines.filter((line) => !line.startsWith('\\')).map(shown)])
    .join('\n');
}

function show(path: string[], value: Json): string {
  const name = path.findLast((key) => key !== 'value') ?? '';
  if (SECRET_NAME.test(name) && typeof value !== 'boolean') return HIDDEN;
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function showLive(path: string[], value: Json): string {
  return path.some((key) => /^(env|extraEnvs|headers?)$|URLHeader$/.test(key))
    ? HIDDEN
    : withoutSecrets(show(path, value));
}

function settingDiff({ path, from, to }: SettingChange): string {
  // The patch's own file has the diff, if it may be shown.
  if (path[0] === 'from' && path[1] === 'patches') return `@@ the patch ${path[2]} changes`;
  const name = describePath(path);
  if ([from, to].some((value) => typeof value === 'string' && value.includes('\n'))) {
    return textDiff(name, showLive(path, from ?? ''), show(path, to ?? ''));
  }
  return [
    ...(from === undefined ? [] : [`-${name}: ${showLive(path, from)}`]),
    ...(to === undefined ? [] : [`+${name}: ${show(path, to)}`]),
  ].join('\n');
}

function fileDiff({ path, wanted, live, merged }: FileChange, liveMode = '644'): string {
  if (merged?.applied !== undefined)
    return fileDiff({ path, wanted: merged.asked, live: merged.applied, cause: 'inventory' }, liveMode);
  if (wanted === undefined) return `@@ ${path} is removed`;
  if (wanted.content === live) return `@@ ${path} gets mode ${wanted.mode} and owner ${wanted.owner ?? 'root'}`;
  if (wanted.sensitive) return `@@ ${path} holds secrets, and is not shown`;
  return textDiff(path, live ?? '', wanted.content, liveMode.endsWith('00'));
}

export function settingLines(action: string, changes: SettingChange[], restarts?: string[]): Line[] {
  if (changes.length === 0) return [];
  return [{ action, reason: reasonFor(changes), diff: changes.map(settingDiff).join('\n'), restarts }];
}

export function keptSettings(what: string, kept: JsonObject): string[] {
  const settings = leaves(kept).map((path) => {
    const value = at(kept, ...path) ?? null;
    return value === null ? `lacks ${describePath(path)}` : `has ${describePath(path)}: ${showLive(path, value)}`;
  });
  if (settings.length > MOST_APART)
    return [`${what} ${settings.join('; ')}. Keelson did not set those, and keeps them.`];
  return settings.map((setting) => `${what} ${setting}. Keelson did not set that, and keeps it.`);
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
    const diff = drift.files
      .map((file) => fileDiff(file, seen.files[component.name]?.[file.path]?.live?.mode))
      .join('\n');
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
  const carried = drift.pods.filter(({ changes }) => drift.replacesPods && changes.length === 0).map(({ pod }) => pod);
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
    ...only(carried.length > 0, {
      action: `restart ${carried.join(', ')}`,
      reason: 'static pods restart with a new kubelet or runtime',
      restarts: carried,
    }),
    ...missing.map(({ pod }) => ({ action: `start ${pod}`, reason: 'its manifest is missing or does not parse' })),
  ];
}
