/** A world as named texts, which are the same for two runs that did the same. */
import { parseLease } from '../../activities/host/observe.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { dumpCluster, joinTokens, storeOf } from '../sim/api/observe.ts';
import type { Folder } from '../sim/disk.ts';
import type { Host } from '../sim/host.ts';
import { remembered } from '../sim/remembered.ts';
import { packages } from '../sim/system/apt.ts';
import type { State } from '../sim/state.ts';
import { routes } from '../sim/system/interfaces.ts';
import { firewall } from '../sim/system/iptables.ts';
import { systemd } from '../sim/system/systemd.ts';
import type { World } from '../sim/world.ts';
import { schedules } from './client.ts';
import { holdsKeys, Keys } from './keys.ts';
import { withoutRevisions } from './releases.ts';
import {
  hasKernelSettings,
  isIgnored,
  mayBeExtra,
  withAnyEndpoint,
  withoutIncidentals,
  withoutJoining,
} from './tolerances.ts';

export type Picture = Map<string, string>;

/** It holds the moment's revision and leases. */
const SNAPSHOT = /\[\d+,\[\[\\?"[^]*/;

const plain = remembered(withoutIncidentals);
const ignored = remembered(isIgnored);

export function json(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => (inner instanceof Map ? [...inner].sort() : inner)) ?? '';
}

function addFiles(texts: Picture, name: string, folder: Folder, above: string): void {
  for (const [entry, inode] of [...folder.entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const path = `${above}/${entry}`;
    if (ignored(path) || path.startsWith(KEELSON.attemptMark)) continue;
    const place = `${name}:${plain(path)}`;
    // Two names may differ only in a time.
    const key = texts.has(`${place} access`) ? `${place} again` : place;
    texts.set(`${key} access`, `${inode.kind} ${inode.mode.toString(8)} ${inode.uid}:${inode.gid}`);
    if (inode.kind === 'folder') addFiles(texts, name, inode, path);
    else if (inode.kind === 'link') texts.set(key, inode.target);
    else texts.set(key, inode.content.replace(SNAPSHOT, 'A snapshot of etcd'));
  }
}

/** What a daemon read when it started, without what it has noted since, or reads again when it changes. */
function loaded(state: unknown): unknown {
  if (typeof state !== 'object') return state;
  const { readAt, reported, pods, member, introduced, files, ...rest } = state as State;
  return rest;
}

/** A table is there from when it is first used, rules or none. */
function rules(host: Host): string[] {
  const chains = [...firewall(host)].flatMap(([table, own]) => [...own].map(([chain, all]) => ({ table, chain, all })));
  const telling = chains.filter(
    ({ chain, all }) => all.length > 0 || !/^(INPUT|FORWARD|OUTPUT|\w+ROUTING)$/.test(chain),
  );
  return telling.map(json).sort();
}

function addHost(texts: Picture, host: Host): void {
  const { name } = host;
  addFiles(texts, name, host.disk.root, '');
  if (!hasKernelSettings(host))
    for (const place of texts.keys()) if (place.startsWith(`${name}:/proc/sys`)) texts.delete(place);
  // Each shuts out an earlier attempt, for as long as that one's operation has the lease.
  const isLeased = parseLease(host.disk.text(KEELSON.lease)).holder !== undefined;
  const marks = host.disk.list('/run').filter((entry) => `/run/${entry}`.startsWith(KEELSON.attemptMark));
  if (!isLeased && marks.length > 0) texts.set(`The mark of a retry on ${name}`, '');
  texts.set(`${name} power`, String(host.on));
  for (const { program, version, argv, env, state } of host.processes.values()) {
    const key = `${name} runs ${program}`;
    texts.set(
      texts.has(key) ? `${key} again` : key,
      [version, ...argv, json(withoutJoining(env)), json(loaded(state))].join('\n'),
    );
  }
  for (const unit of systemd(host).units.values())
    texts.set(`${name} unit ${unit.name}`, `${unit.state} ${json(unit.settings)}`);
  for (const [part, state] of Object.entries({ routes, rules, packages }))
    texts.set(`${name} ${part}`, json(state(host)));
}

function textsOf(world: World): Picture {
  const texts: Picture = new Map();
  for (const host of world.hosts.values()) addHost(texts, host);
  const { members, objects } = dumpCluster(world);
  texts.set('members', members.join('\n'));
  for (const [name, object] of Object.entries(withoutRevisions(objects)))
    if (object.type !== 'bootstrap.kubernetes.io/token') texts.set(name, json(object));
  texts.set('The number of join tokens', String(joinTokens(world).length));
  for (const { metadata, data } of storeOf(world).all('ConfigMap'))
    if (holdsKeys(json(data))) texts.set(`keys in ${metadata.namespace}/${metadata.name}`, json(data));
  for (const [place, text] of texts)
    if (/^(ConfigMap\/|keys in )/.test(place)) texts.set(place, withAnyEndpoint(world, text));
  const snapshots = [...world.hosts.values()].flatMap(({ disk }) => [...disk.walk(KEELSON.snapshots)]);
  const names = snapshots.flatMap(([path, inode]) =>
    inode.kind !== 'file' || ignored(path)
      ? []
      : `${path} ${inode.mode.toString(8)} whole: ${SNAPSHOT.test(inode.content)}`,
  );
  texts.set('The list of snapshots', [...new Set(names)].sort().join('\n'));
  const notes = [...world.hosts.values()].flatMap(({ disk }) => disk.text(KEELSON.lastBackup) ?? []);
  texts.set('The latest note of a backup', notes.sort().at(-1) ?? '');
  texts.set('schedules', json(schedules(world)));
  return texts;
}

function describe(texts: Picture, keys: Keys): Picture {
  const keyed: [string, string][] = [];
  for (const [place, text] of texts) {
    if (holdsKeys(text)) keyed.push([place, text]);
    else texts.set(place, plain(text));
  }
  for (const [, text] of keyed) keys.learn(text);
  keyed.sort(([a], [b]) => (a < b ? -1 : 1));
  for (const [place, text] of keyed) texts.set(place, plain(keys.describe(text, place)));
  return texts;
}

export class Painter {
  readonly #keysAtStart = new Keys();

  constructor(start: World) {
    describe(textsOf(start), this.#keysAtStart);
  }

  paint(world: World, backups: string[]): Picture {
    const texts = textsOf(world).set('backups', backups.toSorted().join('\n'));
    return describe(texts, new Keys(this.#keysAtStart));
  }

  result(value: unknown): Picture {
    return new Map([['its result', withoutIncidentals(JSON.stringify(value ?? null, undefined, 1))]]);
  }
}

/** Around the first character in which they differ. */
function contrast(expected: string, found: string): string {
  let index = 0;
  while (expected[index] === found[index]) index++;
  const around = (text: string): string => JSON.stringify(text.slice(Math.max(0, index - 50), index + 90));
  return `${around(found)}, not ${around(expected)}`;
}

export function differences(expected: Picture, found: Picture): string[] {
  const lines = [];
  for (const [place, text] of found) {
    const wanted = expected.get(place);
    if (wanted === undefined && mayBeExtra(place)) continue;
    if (wanted === undefined) lines.push(`${place.replace(/ access$/, '')} is left over.`);
    else if (wanted !== text) lines.push(`${place} has ${contrast(wanted, text)}.`);
  }
  for (const place of expected.keys())
    if (!found.has(place)) lines.push(`${place.replace(/ access$/, '')} is missing.`);
  return [...new Set(lines)];
}
