/** The API's objects in etcd. A stored object is never changed, only replaced. */
import { same, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Keyspace } from '../etcd/cluster.ts';
import { BUILT_IN, definedBy, kindAmong, type Kind } from './kinds.ts';
import { timestamp, type ApiObject } from './objects.ts';

interface Entry {
  object: ApiObject;
  /** What each manager last applied. */
  applied?: Record<string, JsonObject>;
}

type Table = Map<string, Entry>;

const keyOf = ({ name, namespace = '' }: { name: string; namespace?: string }): string => `${namespace}/${name}`;
const nodeOf = (pod: ApiObject): string => String(at(pod, 'spec', 'nodeName') ?? '');

/** Made anew for each copy of the data, so it is no part of a snapshot. */
const podsByNode = new WeakMap<Table, Map<string, Set<string>>>();

export class Store {
  constructor(readonly keyspace: Keyspace) {}

  get kinds(): Kind[] {
    return [...BUILT_IN, ...this.all('CustomResourceDefinition').map(definedBy)];
  }

  kind(spelling: string): Kind | undefined {
    return kindAmong(BUILT_IN, spelling) ?? kindAmong(this.kinds, spelling);
  }

  entry(table: string, name: string, namespace?: string): Entry | undefined {
    return this.#table(table).get(keyOf({ name, namespace }));
  }

  find(table: string, name: string, namespace?: string): ApiObject | undefined {
    return this.entry(table, name, namespace)?.object;
  }

  all(table: string): ApiObject[] {
    return Array.from(this.#table(table).values(), ({ object }) => object);
  }

  podsOn(node: string): ApiObject[] {
    const pods = this.#table('Pod');
    return Array.from(this.#keysOn(node), (key) => pods.get(key)!.object);
  }

  /** A write that changes nothing leaves the version as it is. */
  save(table: string, given: ApiObject, applied?: Entry['applied']): ApiObject {
    const key = keyOf(given.metadata);
    const { object: old, applied: earlier } = this.#table(table).get(key) ?? {};
    const revision = this.keyspace.revision + 1;
    const { uid = `uid-${revision}`, creationTimestamp = timestamp(), resourceVersion } = old?.metadata ?? {};
    const metadata = { ...given.metadata, uid, creationTimestamp, ...(resourceVersion && { resourceVersion }) };
    if ('spec' in given && table !== 'Node' && table !== 'Pod')
      metadata.generation = (old?.metadata.generation ?? 0) + (old?.spec === given.spec || same(old?.spec, given.spec) ? 0 : 1);
    let object = { ...given, metadata } as ApiObject;
    if (old && same(old, object)) object = old;
    else object.metadata.resourceVersion = String((this.keyspace.revision = revision));
    if (table === 'Pod' && old) this.#keysOn(nodeOf(old)).delete(key);
    if (table === 'Pod') this.#keysOn(nodeOf(object)).add(key);
    this.#table(table).set(key, { object, applied: applied ?? earlier });
    return object;
  }

  remove(table: string, object: ApiObject): void {
    if (table === 'Pod') this.#keysOn(nodeOf(object)).delete(keyOf(object.metadata));
    if (this.#table(table).delete(keyOf(object.metadata))) this.keyspace.revision++;
  }

  #table(name: string): Table {
    const { tables } = this.keyspace;
    if (!tables.has(name)) tables.set(name, new Map());
    return tables.get(name) as Table;
  }

  #keysOn(node: string): Set<string> {
    const pods = this.#table('Pod');
    if (!podsByNode.has(pods)) {
      podsByNode.set(pods, new Map());
      for (const [key, { object }] of pods) this.#keysOn(nodeOf(object)).add(key);
    }
    const index = podsByNode.get(pods)!;
    if (!index.has(node)) index.set(node, new Set());
    return index.get(node)!;
  }
}
