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

/** A pod is filed under its node, and under its owner. */
function headingsOf(pod: ApiObject): string[] {
  return [
    `on ${(at(pod, 'spec', 'nodeName') as string | undefined) ?? ''}`,
    `of ${pod.metadata.ownerReferences?.[0]?.uid}`,
  ];
}

/** Made anew for each copy of the data, so it is no part of a snapshot. */
const podIndexes = new WeakMap<Table, Map<string, Set<string>>>();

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

  /** One at a time, for a search that ends early. */
  *each(table: string): Generator<ApiObject> {
    for (const { object } of this.#table(table).values()) yield object;
  }

  podsOn(node: string): ApiObject[] {
    return this.#podsUnder(`on ${node}`);
  }

  podsOf(owner: ApiObject): ApiObject[] {
    return this.#podsUnder(`of ${owner.metadata.uid}`);
  }

  /** The hosts whose API servers have ever used this data, so that nothing need search all hosts for a control plane. */
  get servers(): string[] {
    return [...this.#table('masterleases').keys()];
  }

  noteServer(host: string): void {
    (this.#table('masterleases') as Map<string, unknown>).set(host, true);
  }

  /** A write that changes nothing leaves the version as it is. */
  save(table: string, given: ApiObject, applied?: Entry['applied']): ApiObject {
    const key = keyOf(given.metadata);
    const { object: old, applied: earlier } = this.#table(table).get(key) ?? {};
    const revision = this.keyspace.revision + 1;
    const { uid = `uid-${revision}`, creationTimestamp = timestamp(), resourceVersion } = old?.metadata ?? {};
    const metadata = { ...given.metadata, uid, creationTimestamp, ...(resourceVersion && { resourceVersion }) };
    if ('spec' in given && table !== 'Node' && table !== 'Pod')
      metadata.generation =
        (old?.metadata.generation ?? 0) + (old?.spec === given.spec || same(old?.spec, given.spec) ? 0 : 1);
    let object = { ...given, metadata } as ApiObject;
    if (old && same(old, object)) object = old;
    else object.metadata.resourceVersion = String((this.keyspace.revision = revision));
    if (table === 'Pod') {
      for (const heading of old ? headingsOf(old) : []) this.#keysUnder(heading).delete(key);
      for (const heading of headingsOf(object)) this.#keysUnder(heading).add(key);
    }
    this.#table(table).set(key, { object, applied: applied ?? earlier });
    return object;
  }

  remove(table: string, object: ApiObject): void {
    const key = keyOf(object.metadata);
    const stored = this.#table(table).get(key)?.object;
    if (stored === undefined) return;
    if (table === 'Pod') for (const heading of headingsOf(stored)) this.#keysUnder(heading).delete(key);
    this.#table(table).delete(key);
    this.keyspace.revision++;
  }

  #table(name: string): Table {
    const { tables } = this.keyspace;
    if (!tables.has(name)) tables.set(name, new Map());
    return tables.get(name) as Table;
  }

  #podsUnder(heading: string): ApiObject[] {
    const pods = this.#table('Pod');
    return Array.from(this.#keysUnder(heading), (key) => pods.get(key)!.object);
  }

  #keysUnder(heading: string): Set<string> {
    const pods = this.#table('Pod');
    if (!podIndexes.has(pods)) {
      podIndexes.set(pods, new Map());
      for (const [key, { object }] of pods) for (const one of headingsOf(object)) this.#keysUnder(one).add(key);
    }
    const index = podIndexes.get(pods)!;
    if (!index.has(heading)) index.set(heading, new Set());
    return index.get(heading)!;
  }
}
