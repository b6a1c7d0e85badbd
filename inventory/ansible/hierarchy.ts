import { refusal } from './refusal.ts';
import { emptyGroup } from './sources/draft.ts';
import type { Group } from './sources/draft.ts';

const MAX_DEPTH = 100;

/** Which hosts each group has, and which groups each host is in. */
export class Hierarchy {
  /** With the hosts of its children, level by level. */
  readonly members = new Map<string, readonly string[]>();
  private readonly memberships = new Map<string, Group[]>();

  constructor(
    private readonly groups: ReadonlyMap<string, Group>,
    /** The order of `all`, once run-time groups must no longer change it. */
    everyHost?: readonly string[],
  ) {
    const depths = this.depths();
    for (const group of groups.values()) {
      this.members.set(group.name, (group.name === 'all' && everyHost) || Object.freeze(this.hostsOf(group)));
    }
    const depth = ({ name }: Group): number => depths.get(name) ?? 1;
    const ranked = [...groups.values()].sort(
      (a, b) => depth(a) - depth(b) || a.priority - b.priority || (a.name < b.name ? -1 : 1),
    );
    for (const group of ranked) {
      for (const host of this.members.get(group.name) ?? []) {
        if (this.memberships.get(host)?.push(group) === undefined) this.memberships.set(host, [group]);
      }
    }
  }

  /** From the weakest to the strongest: by depth, then priority, then name. `all` is first. */
  groupsOf(host: string): readonly Group[] {
    return this.memberships.get(host) ?? [];
  }

  /** As Ansible's `group_by` would: hosts join in the inventory's order, and a group that gets none is not made. */
  including(additions: Record<string, string[]>): Hierarchy {
    const all = this.members.get('all') ?? [];
    let result: Hierarchy | undefined;
    for (const name of Object.keys(additions)) {
      const { members, groups } = result ?? this;
      const sources = new Set([name]);
      for (const source of sources)
        if (Object.hasOwn(additions, source)) additions[source]?.forEach((one) => sources.add(one));
      const wanted = new Set([...sources].flatMap((source) => members.get(source) ?? []));
      const present = members.get(name) ?? [];
      if (wanted.size === present.length) continue;
      const group = groups.get(name) ?? emptyGroup(name);
      const hosts = new Set([...present, ...all.filter((host) => wanted.has(host))]);
      result = new Hierarchy(new Map(groups).set(name, { ...group, hosts }), all);
    }
    return result ?? this;
  }

  private childrenOf(group: Group): Group[] {
    return [...group.children.keys()].flatMap((name) => this.groups.get(name) ?? []);
  }

  private hostsOf(group: Group): string[] {
    const hosts = new Set<string>();
    const family = new Set([group]);
    for (const one of family) {
      for (const host of one.hosts) hosts.add(host);
      for (const child of this.childrenOf(one)) family.add(child);
    }
    return [...hosts];
  }

  /** The length of the longest way down from `all` to each group. */
  private depths(): Map<string, number> {
    const finished = new Set<Group>();
    const visit = (group: Group, path: string[]): void => {
      for (const [name, origin] of group.children) {
        const child = this.groups.get(name);
        if (child === undefined || finished.has(child)) continue;
        if (path.includes(name)) {
          const loop = [...path.slice(path.indexOf(name)), name].join(' > ');
          throw refusal(origin, `Groups contain each other in a cycle: ${loop}.`, 'Remove one of these children.');
        }
        if (path.length > MAX_DEPTH) throw refusal(origin, `Groups are nested more than ${MAX_DEPTH} deep.`);
        visit(child, [...path, name]);
      }
      finished.add(group);
    };
    for (const group of this.groups.values()) if (!finished.has(group)) visit(group, [group.name]);
    const depths = new Map([['all', 0]]);
    for (const { name, children } of [...finished].reverse()) {
      for (const child of children.keys())
        depths.set(child, Math.max(depths.get(child) ?? 0, (depths.get(name) ?? 1) + 1));
    }
    return depths;
  }
}
