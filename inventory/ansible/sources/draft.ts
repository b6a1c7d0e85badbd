import type { Origin } from '../inventory.ts';
import { numeric } from '../jinja/values.ts';
import { refusal } from '../refusal.ts';
import { isPlain, Secret, Setting } from '../written.ts';
import type { Layer } from '../written.ts';
import { MAX_HOSTS } from './host-names.ts';

const MAX_GROUPS = 20_000;
const MAX_MEMBERSHIPS = 2_000_000;

export interface Group {
  readonly name: string;
  /** Its own hosts, without its children's. */
  readonly hosts: Set<string>;
  readonly children: Map<string, Origin>;
  readonly layers: Layer[];
  priority: number;
}

export interface Host {
  readonly origin: Origin;
  /** The file that first named it. A list of hosts has none. */
  readonly source: string | null;
  readonly layers: Layer[];
}

export function emptyGroup(name: string): Group {
  return { name, hosts: new Set(), children: new Map(), layers: [], priority: 1 };
}

function priorityOf({ written, origin }: Setting): number {
  const value = written instanceof Secret ? written.reveal() : isPlain(written) ? written : null;
  const number = typeof value === 'string' && /^\s*[-+]?\d+\s*$/.test(value) ? Number(value) : numeric(value);
  if (number === undefined) throw refusal(origin, 'ansible_group_priority is not a whole number.');
  return Math.trunc(number);
}

/** The hosts and groups of an inventory while its sources are being read. */
export class Draft {
  readonly groups = new Map<string, Group>();
  readonly hosts = new Map<string, Host>();
  /** The file being read. */
  source: string | null = null;
  private memberships = 0;

  constructor() {
    this.addChild('all', 'ungrouped', { file: 'the inventory' });
  }

  addGroup(name: string, origin: Origin): Group {
    let group = this.groups.get(name);
    if (group === undefined) {
      if (this.groups.size >= MAX_GROUPS) throw refusal(origin, `There are more than ${MAX_GROUPS} groups.`);
      this.groups.set(name, (group = emptyGroup(name)));
    }
    return group;
  }

  addChild(parent: string, child: string, origin: Origin): void {
    const { children } = this.addGroup(parent, origin);
    this.addGroup(child, origin);
    if (!children.has(child)) children.set(child, origin);
  }

  addHosts(group: string, { names, port }: { names: string[]; port?: number }, variables: Layer, origin: Origin): void {
    const members = this.addGroup(group, origin).hosts;
    this.memberships += names.length;
    if (this.memberships > MAX_MEMBERSHIPS)
      throw refusal(origin, `Hosts are listed more than ${MAX_MEMBERSHIPS} times.`);
    for (const name of names) {
      let host = this.hosts.get(name);
      if (host === undefined) {
        if (name === '') throw refusal(origin, 'A host has no name.');
        if (this.hosts.size >= MAX_HOSTS) throw refusal(origin, `There are more than ${MAX_HOSTS} hosts.`);
        this.hosts.set(name, (host = { origin, source: this.source, layers: [] }));
        // As in Ansible, only the first mention of a host can give its port this way.
        if (port) host.layers.push(new Map([['ansible_port', new Setting(port, origin, `host ${name}`)]]));
      }
      members.add(name);
      if (variables.size > 0) host.layers.push(variables);
    }
  }

  setGroupVariable(name: string, variable: string, setting: Setting): void {
    const group = this.addGroup(name, setting.origin);
    if (variable === 'ansible_group_priority') group.priority = priorityOf(setting);
    else group.layers.push(new Map([[variable, setting]]));
  }

  /** Ansible does this once the sources are read: a group with no parent goes under `all`, and `ungrouped` is put right. */
  reconcile(origin: Origin): void {
    const groups = [...this.groups.values()];
    const children = new Set(groups.flatMap((group) => [...group.children.keys()]));
    for (const { name } of groups) if (name !== 'all' && !children.has(name)) this.addChild('all', name, origin);
    const named = groups.filter(({ name }) => name !== 'all' && name !== 'ungrouped');
    const grouped = new Set(named.flatMap((group) => [...group.hosts]));
    const ungrouped = this.addGroup('ungrouped', origin).hosts;
    for (const host of this.hosts.keys()) {
      if (grouped.has(host)) ungrouped.delete(host);
      else ungrouped.add(host);
    }
  }
}
