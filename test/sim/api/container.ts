/** A daemon's files, which it may see through a pod's mounts. */
import type { Host } from '../host.ts';
import { isPair } from '../kubeadm/pki.ts';
import { Crash, type Process } from '../process.ts';

/** In a pod, what is not mounted lies in the container's own folder. */
export function hostPathOf({ container }: Pick<Process, 'container'>, path: string): string {
  if (container === undefined) return path;
  const [inner, outer] = Object.entries(container.mounts ?? {})
    .map(([inside, outside]) => [inside.replace(/\/$/, ''), outside] as const)
    .filter(([inside]) => `${path}/`.startsWith(`${inside}/`))
    .sort(([a], [b]) => b.length - a.length)[0] ?? ['', `/run/containerd/${container.id}`];
  return outer + path.slice(inner.length);
}

export function requirePair(host: Host, process: Process, certificatePath?: string, keyPath?: string): void {
  const pair = { certificate: requiredFile(host, process, certificatePath), key: requiredFile(host, process, keyPath) };
  if (!isPair(pair)) throw new Crash('tls: private key does not match public key');
}

export function requiredFile(host: Host, process: Process, path = ''): string {
  const text = host.disk.text(hostPathOf(process, path));
  if (!text) throw new Crash(`open ${path}: no such file or directory`);
  return text;
}
