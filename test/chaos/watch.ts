// What must hold all through an operation, seen from outside Keelson.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, fetch } from 'undici';
import { nodes } from '../e2e/cluster.ts';
import { lab, until } from '../e2e/lab.ts';

const [ETCD, KUBELET] = [2379, 10250];
/** An election, on a machine that is short of CPU. */
const LONGEST_WITHOUT_A_READ_MS = 20_000;
const anyCertificate = new Agent({ connect: { rejectUnauthorized: false } });

export interface Members {
  etcd: number[];
  nodes: number[];
}

async function listens(node: number, port: number): Promise<boolean> {
  const socket = connect(port, lab.address(node));
  const connected = once(socket, 'connect', { signal: AbortSignal.timeout(1500) });
  return connected.then(Boolean, () => false).finally(() => socket.destroy());
}

async function silent(among: number[], port: number): Promise<number[]> {
  const answers = await Promise.all(among.map((node) => listens(node, port)));
  return among.filter((_, index) => !answers[index]);
}

/** The API server's check is a read that needs the quorum. */
async function readsEtcd(node: number): Promise<void> {
  const options = { dispatcher: anyCertificate, signal: AbortSignal.timeout(5000) };
  const report = await (await fetch(`https://${lab.address(node)}:6443/readyz?verbose`, options)).text();
  if (!report.includes('[+]etcd ok')) throw new Error(report);
}

/** Without members it checks nothing, for operations that begin, end or stop a cluster. */
export class Watch {
  asksForPerson = false;
  readonly #breaches = new Set<string>();
  readonly #excusedUntil = new Map<number, number>();
  readonly #loops: Promise<void>[] = [];
  #lastRead = Date.now();
  #over = false;

  constructor(private readonly members?: Members) {
    if (members === undefined) return;
    this.#every(250, () => this.#count(members));
    this.#every(2000, () => this.#read(members));
    this.#every(4000, () => this.#findCordons(members));
  }

  /** A host that a fault took down is not Keelson's doing. It still counts against the quorum. */
  excuse(node: number, ms = 0): void {
    this.#excusedUntil.set(node, Date.now() + ms + 5000);
  }

  async othersAreUp(node: number): Promise<void> {
    const others = this.members?.etcd.filter((other) => other !== node) ?? [];
    await until('the other members', async () => (await silent(others, ETCD)).length === 0);
  }

  async breaches(): Promise<string[]> {
    this.#over = true;
    await Promise.all(this.#loops);
    return [...this.#breaches];
  }

  #every(ms: number, look: () => Promise<void>): void {
    const loop = async (): Promise<void> => {
      while (!this.#over) await Promise.all([look(), sleep(ms)]);
    };
    this.#loops.push(loop());
  }

  #breach(what: string): void {
    if (!this.#breaches.has(what)) console.log(`${new Date().toISOString()} ${what}`);
    this.#breaches.add(what);
  }

  async #count({ etcd, nodes }: Members, cordoned: number[] = []): Promise<void> {
    const [members, kubelets] = await Promise.all([silent(etcd, ETCD), silent(nodes, KUBELET)]);
    if (members.length >= etcd.length / 2) this.#breach(`etcd was down on ${members} at once.`);
    for (const [node, until] of this.#excusedUntil) {
      if (Date.now() > until && ![...members, ...kubelets].includes(node)) this.#excusedUntil.delete(node);
    }
    const down = [...new Set([...members, ...kubelets, ...cordoned])].filter((n) => !this.#excusedUntil.has(n));
    if (down.length > 1) this.#breach(`Nodes ${down.sort()} were down or cordoned at once.`);
  }

  async #read({ etcd }: Members): Promise<void> {
    await Promise.any(etcd.map(readsEtcd)).then(
      () => (this.#lastRead = Date.now()),
      () => undefined,
    );
    if (Date.now() - this.#lastRead > LONGEST_WITHOUT_A_READ_MS) this.#breach('No API server could read etcd.');
  }

  async #findCordons(members: Members): Promise<void> {
    for (const through of members.etcd) {
      const found = await nodes(through).catch(() => undefined);
      if (found === undefined) continue;
      const names = Object.keys(found).filter((name) => found[name].cordoned);
      return this.#count(
        members,
        names.map((name) => Number(name.replace('node', ''))),
      );
    }
  }
}
