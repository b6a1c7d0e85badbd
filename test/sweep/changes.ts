/** Tells cheaply whether a program has changed anything. */
import type { Folder } from '../sim/disk.ts';
import { clustersOf } from '../sim/etcd/cluster.ts';
import type { Host } from '../sim/host.ts';
import { packages } from '../sim/system/apt.ts';
import { routes } from '../sim/system/interfaces.ts';
import { firewall } from '../sim/system/iptables.ts';
import { systemd } from '../sim/system/systemd.ts';
import { json } from './picture.ts';

/** Of times and modes. A shell that starts shows in /proc, which is no change. */
function sumOf({ entries }: Folder): number {
  let sum = 0;
  for (const [name, inode] of entries) {
    if (name === 'proc' && inode.kind === 'folder') sum += sumOf(inode.entries.get('sys') as Folder);
    else sum += (inode.mtime % 1e6) + inode.mode + inode.uid + (inode.kind === 'folder' ? sumOf(inode) : 0);
  }
  return sum;
}

export class Changes {
  readonly #disks = new Map<Host, { changed: number; sum: number }>();
  readonly #seen = new Map<Host | 'etcd', string>();

  /** Whether the host, or etcd, differs from when this was last asked. */
  since(host: Host): boolean {
    const { changed, root } = host.disk;
    if (this.#disks.get(host)?.changed !== changed) this.#disks.set(host, { changed, sum: sumOf(root) });
    const own = [
      this.#disks.get(host)!.sum,
      [...host.processes.values()].flatMap(({ program, pid }) => (program === 'bash' ? [] : pid)),
      [...systemd(host).units.values()].map(({ state }) => state),
      json([routes(host), firewall(host), packages(host)]),
    ];
    const etcd = clustersOf(host.world).map(({ keyspace, members }) => [
      keyspace.revision,
      members.map(({ isLearner }) => isLearner),
    ]);
    return [this.#differs(host, own.join()), this.#differs('etcd', etcd.join())].includes(true);
  }

  #differs(part: Host | 'etcd', now: string): boolean {
    const before = this.#seen.get(part) ?? now;
    this.#seen.set(part, now);
    return before !== now;
  }
}
