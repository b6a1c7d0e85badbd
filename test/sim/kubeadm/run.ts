/** One run of kubeadm: its files, its output and its waiting. */
import { posix } from 'node:path';
import { stringify } from 'yaml';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { allFromYaml } from '../../../cluster/yaml.ts';
import { ApiError } from '../api/objects.ts';
import { toBytes } from '../disk.ts';
import { EtcdError } from '../etcd/cluster.ts';
import type { Host } from '../host.ts';
import { Mishap } from '../mishap.ts';
import type { Call } from '../program.ts';
import { remembered } from '../remembered.ts';

export const ROOT = '/etc/kubernetes';
export const MANIFESTS = `${ROOT}/manifests`;
export const KUBELET = '/var/lib/kubelet';

/** The program prints it, and exits with 1. */
export class Failure extends Mishap {}

/** Do not change what it gives. */
export const documentsIn = remembered((text): JsonObject[] => allFromYaml(text));

const jsonToYaml = remembered((json) =>
  stringify(JSON.parse(json), { version: '1.1', indentSeq: false, sortMapEntries: true, lineWidth: 0 }),
);

/** As Go's library lays it out. */
export function yamlOf(document: object): string {
  return jsonToYaml(JSON.stringify(document));
}

export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

export function isReady(node: JsonObject | undefined): boolean {
  const conditions = (at(node, 'status', 'conditions') ?? []) as JsonObject[];
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}

/** Files are reached through the call, since Keelson runs kubeadm under mounts of its own. */
export class Run {
  readonly host: Host;
  readonly version: string;

  constructor(readonly call: Call) {
    this.host = call.host;
    this.version = call.version ?? '';
  }

  text(path: string): string | undefined {
    return this.host.disk.text(this.call.path(path));
  }

  list(path: string): string[] {
    return this.host.disk.stat(this.call.path(path)) ? this.host.disk.list(this.call.path(path)) : [];
  }

  write(path: string, text: string, mode = 0o600): void {
    this.call.signal.throwIfAborted();
    this.host.disk.makeFolders(this.call.path(posix.dirname(path)));
    this.host.disk.write(this.call.path(path), toBytes(text), mode);
  }

  remove(path: string): void {
    this.host.disk.remove(this.call.path(path));
  }

  say(line: string): void {
    this.call.out(toBytes(`${line}\n`));
  }

  /** The world sees it as the program `kubeadm phase NAME`, so that a test can cut the power here. */
  async reach(place: string): Promise<void> {
    await this.host.world.beforeProgram?.(this.host, ['kubeadm', 'phase', place], 0);
  }

  async begin(phase: string): Promise<void> {
    await this.reach(phase);
    await this.pause(this.host.world.lagMs / 4);
  }

  async pause(ms: number): Promise<void> {
    const { signal } = this.call;
    if (ms > 0 && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal.removeEventListener('abort', wake);
          resolve();
        };
        const timer = setTimeout(wake, ms);
        signal.addEventListener('abort', wake);
      });
    }
    signal.throwIfAborted();
    this.host.tick();
  }

  /** Tries until `attempt` throws no `Failure`, and gets no refusal from the API or from etcd. */
  async retry<T>(seconds: number, attempt: () => T): Promise<T> {
    const end = Date.now() + seconds * 1000;
    for (let wait = 20; ; wait = Math.min(2 * wait, 1000)) {
      this.call.signal.throwIfAborted();
      try {
        return attempt();
      } catch (error) {
        if (!(error instanceof Failure || error instanceof ApiError || error instanceof EtcdError)) throw error;
        if (Date.now() >= end) fail(error.message);
      }
      await this.pause(Math.max(wait, this.host.world.lagMs / 2));
    }
  }
}

export function fail(message: string): never {
  throw new Failure(message);
}
