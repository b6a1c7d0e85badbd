// The clock, and the processor time that the machine and each of the lab's hosts have used.
import { existsSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';

/** All in seconds. */
export interface Reading {
  time: number;
  machine: number;
  /** By the host's name. Empty where cgroup v1 does not count for them. */
  hosts: Record<string, number>;
}

const OWN_CGROUP = /^\d+:[^:]*\bcpuacct\b[^:]*:(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];

function hostSeconds(): Reading['hosts'] {
  const hosts: Reading['hosts'] = {};
  for (let n = 1; ; n++) {
    const counter = `/sys/fs/cgroup/cpuacct${OWN_CGROUP}/lab-node${n}/cpuacct.usage`;
    if (!existsSync(counter)) return hosts;
    hosts[`node${n}`] = Number(readFileSync(counter, 'utf8')) / 1e9;
  }
}

export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

export function read(): Reading {
  const busy = cpus().map(({ times: { user, nice, sys, irq } }) => user + nice + sys + irq);
  return { time: performance.now() / 1000, machine: sum(busy) / 1000, hosts: hostSeconds() };
}

export function between(start: Reading, end: Reading): Reading {
  const hosts = Object.entries(end.hosts).map(([name, seconds]) => [name, seconds - (start.hosts[name] ?? 0)]);
  return { time: end.time - start.time, machine: end.machine - start.machine, hosts: Object.fromEntries(hosts) };
}

export async function measure(work: () => Promise<unknown>): Promise<Reading> {
  const start = read();
  await work();
  return between(start, read());
}
