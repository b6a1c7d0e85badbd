import type { PinnedSpec } from '../cluster/pinned.ts';
import type { Lease, NodeScope, Peer, Scope } from '../cluster/scope.ts';
import type { HostSettings, HostSpec, Release } from '../cluster/spec.ts';
import type { Work } from '../cluster/work.ts';
import { Skipped } from './operation/index.ts';

/** More would only queue on the worker, and a workflow may have no more than 2,000 activities pending. */
export const HOSTS_AT_ONCE = 100;

/** An approved operation under way. It cuts the pinned spec into the scopes that activities get. */
export class Run {
  readonly spec: PinnedSpec;
  readonly work: Work;
  readonly clusterId: string;
  lease?: Lease;
  /** Hosts that later steps pass over, because a person skipped them or they failed. */
  readonly leftBehind = new Set<string>();
  /** Why the workers failed that a rollout carried on past. */
  readonly failures: string[] = [];
  /** A host has failed in `onEach`, which ends once the others have finished. */
  failing = false;
  readonly #hosts: Map<string, PinnedSpec['hosts'][number]>;

  constructor(spec: PinnedSpec, work: Work, clusterId: string) {
    this.spec = spec;
    this.work = work;
    this.clusterId = clusterId;
    this.#hosts = new Map(spec.hosts.map((host) => [host.name, host]));
  }

  host(name: string): HostSpec {
    const { profile, ...host } = this.#hosts.get(name) as PinnedSpec['hosts'][number];
    return { ...host, settings: this.spec.profiles[profile] as HostSettings };
  }

  peer(name: string): Peer {
    const { settings, selected, ...peer } = this.host(name);
    return peer;
  }

  /** A host that was skipped before it joined is no part of the cluster. */
  members(names: string[]): string[] {
    return names.filter((name) => !(this.leftBehind.has(name) && this.work.joins.includes(name)));
  }

  get scope(): Scope {
    const peers = (names: string[]): Peer[] => this.members(names).map((name) => this.peer(name));
    const { spec, work, clusterId, lease } = this;
    return {
      cluster: spec.cluster,
      controlPlanes: peers(work.controlPlanes),
      etcdHosts: peers(work.etcdHosts),
      clusterId,
      restored: work.restored,
      lease,
    };
  }

  node(name: string, release?: Release): NodeScope {
    const host = this.host(name);
    return { ...this.scope, host, release: release ?? { ...this.work.release, ...host.settings.own?.versions } };
  }

  /** Does nothing for a host that was left behind, and leaves behind one that a person skips. */
  async on(name: string, action: (node: NodeScope) => Promise<unknown>): Promise<void> {
    if (this.leftBehind.has(name)) return;
    try {
      await action(this.node(name));
    } catch (error) {
      if (!(error instanceof Skipped)) throw error;
      this.leftBehind.add(name);
    }
  }

  /** In parallel. After a failure no further host begins, and those that have begun finish. */
  async onEach(names: string[], action: (node: NodeScope) => Promise<unknown>): Promise<void> {
    const queue = [...names];
    const lane = async (): Promise<void> => {
      for (let name = queue.shift(); name !== undefined; name = queue.shift()) {
        await this.on(name, action).catch((error: unknown) => {
          queue.length = 0;
          this.failing = true;
          throw error;
        });
      }
    };
    await together(Array.from({ length: Math.min(names.length, HOSTS_AT_ONCE) }, lane));
  }
}

/** Like `Promise.all`, but nothing is still running when it fails. */
export async function together(tasks: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(tasks);
  await Promise.all(tasks);
}
