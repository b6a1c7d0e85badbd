/** Keeps a host's processes in step with its manifests. They outlive the kubelet. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { canonical } from '../../../cluster/json.ts';
import type { Host } from '../host.ts';
import { Crash, type Process } from '../process.ts';
import { pullImage } from '../system/containerd.ts';
import { remembered } from '../remembered.ts';
import { documentsIn } from './run.ts';

export type Manifest = {
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: {
    containers: {
      name: string;
      image: string;
      command?: string[];
      args?: string[];
      env?: { name: string; value?: string }[];
      volumeMounts?: { name: string; mountPath: string }[];
    }[];
    volumes?: { name: string; hostPath?: { path: string; type?: string } }[];
  };
};

export interface StaticPod {
  name: string;
  namespace: string;
  uid: string;
  manifest: Manifest;
}

/** What one run of a kubelet knows of them. */
export interface Pods {
  wanted: StaticPod[];
  /** By name, the uid of the pod that it began last. */
  known: Map<string, string>;
  /** When each process that was told to stop is gone. */
  leaving: Map<number, number>;
  failingSince: Map<string, number>;
}

const digest = remembered((text) => createHash('sha256').update(text).digest('hex'));

const parse = remembered((text): { manifest: Manifest; meaning: string } | undefined => {
  try {
    const manifest = documentsIn(text)[0] as Manifest;
    const isPod = manifest.metadata.name && manifest.spec.containers[0]?.image;
    return isPod ? { manifest, meaning: digest(canonical(manifest)) } : undefined;
  } catch {
    return undefined;
  }
});

/** A pod's uid hashes its manifest with the defaults of the kubelet's release, so a new minor replaces it too. */
export function readManifests({ disk }: Host, folder: string, node: string, minor: number): StaticPod[] {
  const pods: StaticPod[] = [];
  for (const file of disk.stat(folder) ? disk.list(folder) : []) {
    const found = file.startsWith('.') ? undefined : parse(disk.text(`${folder}/${file}`) ?? '');
    if (found === undefined) continue;
    const { manifest, meaning } = found;
    const [name, namespace] = [`${manifest.metadata.name}-${node}`, manifest.metadata.namespace ?? 'default'];
    const uid = digest(`${meaning} ${node} ${minor}`).slice(0, 32);
    if (!pods.some((pod) => pod.name === name)) pods.push({ name, namespace, uid, manifest });
  }
  return pods;
}

export function processOf(host: Host, { uid }: StaticPod): Process | undefined {
  for (const process of host.processes.values()) if (process.container?.pod.uid === uid) return process;
  return undefined;
}

function mountVolumes({ disk }: Host, { spec }: Manifest): boolean {
  return (spec.volumes ?? []).every(({ hostPath }) => {
    if (!hostPath?.type || disk.stat(hostPath.path)) return true;
    if (hostPath.type === 'DirectoryOrCreate') disk.makeFolders(hostPath.path);
    if (hostPath.type === 'FileOrCreate') disk.put(hostPath.path, '');
    return hostPath.type.endsWith('OrCreate');
  });
}

function launch(host: Host, { manifest, ...pod }: StaticPod): void {
  const { name, image, command, args = [], env = [], volumeMounts = [] } = manifest.spec.containers[0]!;
  if (!mountVolumes(host, manifest)) return;
  pullImage(host, image);
  const [repository = '', tag = ''] = posix.basename(image).split(/[:@]/);
  const mounts = volumeMounts.flatMap((mount): [string, string][] => {
    const path = manifest.spec.volumes?.find((volume) => volume.name === mount.name)?.hostPath?.path;
    return path === undefined ? [] : [[mount.mountPath, path]];
  });
  const id = createHash('sha256').update(`${pod.uid} ${host.disk.now()}`).digest('hex');
  host.spawn({
    program: posix.basename(command?.[0] ?? repository),
    version: tag.replace(/^v|-.*/g, ''),
    argv: [...(command ?? [repository]), ...args],
    env: Object.fromEntries(env.map((variable) => [variable.name, variable.value ?? ''])),
    container: { id, name, image, pod: { ...pod, id: digest(pod.uid) }, mounts: Object.fromEntries(mounts) },
  });
}

/** It is tried again at each tick, so that no test waits. Its logs are numbered as the real back-off would leave them. */
function logCrash({ disk }: Host, pods: Pods, { namespace, name, uid, manifest }: StaticPod, reason: string): void {
  const since = pods.failingSince.get(uid) ?? Date.now();
  pods.failingSince.set(uid, since);
  const restarts = 1 + Math.floor(Math.log2(1 + (Date.now() - since) / 10_000));
  const path = `/var/log/pods/${namespace}_${name}_${uid}/${manifest.spec.containers[0]!.name}/${restarts}.log`;
  if (!disk.stat(path)) disk.put(path, `${new Date().toISOString()} stderr F ${reason}\n`);
}

/** Until it has `heard` from an API server, a kubelet ends no pod, and begins none in the place of one that it knows. */
export function syncPods(host: Host, pods: Pods, heard: boolean): void {
  const ending = new Set<string>();
  for (const { uid, name } of pods.wanted) {
    if (heard || !pods.known.has(name)) pods.known.set(name, uid);
    else if (pods.known.get(name) !== uid) ending.add(name);
  }
  for (const { pid, container } of [...host.processes.values()]) {
    if (container === undefined || !/^[0-9a-f]{32}$/.test(container.pod.uid)) continue;
    const { uid, name } = container.pod;
    const stays = pods.wanted.some((pod) => pod.uid === uid) || !heard;
    if (stays && !pods.leaving.has(pid)) continue;
    if (!pods.leaving.has(pid)) pods.leaving.set(pid, Date.now() + host.world.lagMs);
    if (pods.leaving.get(pid)! > Date.now()) ending.add(name);
    else host.kill(pid);
  }
  for (const pod of pods.wanted.filter((one) => !ending.has(one.name) && !processOf(host, one))) {
    try {
      launch(host, pod);
      pods.failingSince.delete(pod.uid);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      logCrash(host, pods, pod, error.message);
    }
  }
}
