/** One run of kubeadm: its files, its output and its waiting. */
import { posix } from 'node:path';
import { stringify } from 'yaml';
import type { JsonObject } from '../../../cluster/json.ts';
import { allFromYaml } from '../../../cluster/yaml.ts';
import { toBytes } from '../disk.ts';
import type { Host } from '../host.ts';
import type { Call } from '../program.ts';
import { remembered } from './remembered.ts';

export const ROOT = '/etc/kubernetes';
export const MANIFESTS = `${ROOT}/manifests`;

/** The program prints it, and exits with 1. */
export class Failure extends Error {}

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
    this.host.disk.makeFolders(this.call.path(posix.dirname(path)));
    this.host.disk.write(this.call.path(path), toBytes(text), mode);
  }

  remove(path: string): void {
    this.host.disk.remove(this.call.path(path));
  }

  say(line: string): void {
    this.call.out(toBytes(`${line}\n`));
  }

  /** Here a run can be cut off. */
  async pause(ms = this.host.world.lagMs / 4): Promise<void> {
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

  /** Tries until `attempt` throws no `Failure`. */
  async retry<T>(seconds: number, attempt: () => T): Promise<T> {
    const end = Date.now() + seconds * 1000;
    for (let wait = 20; ; wait = Math.min(2 * wait, 1000)) {
      try {
        return attempt();
      } catch (error) {
        if (!(error instanceof Failure) || Date.now() >= end) throw error;
      }
      await this.pause(Math.max(wait, this.host.world.lagMs / 2));
    }
  }
}

export function fail(message: string): never {
  throw new Failure(message);
}
