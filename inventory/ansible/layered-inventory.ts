import { Refused } from '../../cluster/problem.ts';
import type { Problem } from '../../cluster/problem.ts';
import { Evaluator } from './evaluator.ts';
import type { Hierarchy } from './hierarchy.ts';
import { HostVariables } from './host-variables.ts';
import type { Peers, Play } from './host-variables.ts';
import type { Definition, DefinitionParts, Inventory, Origin, Surroundings, Value } from './inventory.ts';
import { LazyDict } from './jinja/values.ts';
import type { Data, Key } from './jinja/values.ts';
import { selectHosts } from './patterns.ts';
import { Findings } from './refusal.ts';
import type { Host } from './sources/draft.ts';
import { jsonLayer } from './vars-files.ts';
import type { VarsFolder } from './vars-files.ts';
import type { Vault } from './vault.ts';
import type { Layer, Setting } from './written.ts';

/** What was read, which no surroundings change. */
export interface Contents {
  hosts: ReadonlyMap<string, Host>;
  varsFolders: VarsFolder[];
  /** The command line's `-u` and its like. */
  lowest: Layer;
  extra: Layer[];
  loginDefaults: Inventory['loginDefaults'];
  directory: string;
  vault: Vault;
}

function flattened(layers: Layer[]): Layer {
  if (layers.length === 1 && layers[0] !== undefined) return layers[0];
  const winners = new Map<string, Setting>();
  for (const layer of layers) for (const [name, setting] of layer) winners.set(name, setting);
  return winners;
}

function remembered<K, V>(cache: Map<K, V>, key: K, make: () => V): V {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = make()));
  return value;
}

/** Lays variables over each other in Ansible's order of precedence. */
export class LayeredInventory implements Inventory {
  readonly hosts: readonly string[];
  readonly groups: ReadonlyMap<string, readonly string[]>;
  readonly warnings: readonly Problem[];
  readonly loginDefaults: Inventory['loginDefaults'];
  private readonly play: Play;
  /** Each group's `group_vars`, for each source. */
  private readonly groupFiles = new Map<string, Layer[][]>();
  private readonly inherited = new Map<string, Layer>();
  private readonly peers = new Map<string, Peers>();
  private readonly own = new Map<string, HostVariables>();
  private readonly throughHostvars = new Map<string, LazyDict>();

  constructor(
    private readonly contents: Contents,
    private readonly hierarchy: Hierarchy,
    private readonly surroundings: Surroundings,
    findings: Findings,
  ) {
    const { hosts, varsFolders, extra, directory, vault } = contents;
    this.loginDefaults = contents.loginDefaults;
    this.groups = hierarchy.members;
    this.hosts = this.groups.get('all') ?? [];
    for (const [name, members] of this.groups) {
      if (members.length === 0) continue;
      this.groupFiles.set(
        name,
        varsFolders.map((folder) => findings.attempt(() => folder.of('group', name, findings)) ?? []),
      );
    }
    findings.refuseIfAny();
    this.warnings = findings.warnings;
    this.play = {
      evaluator: new Evaluator(directory, vault),
      overrides: jsonLayer(surroundings.overrides ?? {}, { file: 'the operation' }, 'overrides', vault),
      extra: flattened(extra),
      defaults: jsonLayer(surroundings.defaults ?? {}, { file: 'the defaults' }, 'role defaults', vault),
      facts: surroundings.facts,
      magic: new Map<string, Data>([
        ['groups', Object.freeze(new Map(this.groups)) as Map<Key, Data>],
        [
          'hostvars',
          new LazyDict(
            () => hosts.keys(),
            (host) => this.hostvarsOf(String(host)),
          ),
        ],
        ['playbook_dir', directory],
        ['ansible_check_mode', false],
      ]),
    };
  }

  hostOrigin(host: string): Origin {
    return this.host(host).origin;
  }

  definitions(host: string): ReadonlyMap<string, Definition> {
    return this.variablesOf(host).definitions();
  }

  definitionParts(host: string): DefinitionParts {
    return this.variablesOf(host).definitionParts();
  }

  explain(host: string, variable: string): Definition[] {
    return [...this.groupLayers(host), ...this.host(host).layers, ...this.contents.extra].flatMap(
      (layer) => layer.get(variable) ?? [],
    );
  }

  value(host: string, variable: string): Value | undefined {
    return this.variablesOf(host).value(variable);
  }

  select(pattern: string | string[]): string[] {
    return selectHosts(pattern, {
      hosts: this.contents.hosts,
      groups: this.groups,
      directory: this.contents.directory,
    });
  }

  within(more: Surroundings): Inventory {
    const { defaults, overrides, facts } = this.surroundings;
    const findings = new Findings();
    findings.warnings.push(...this.warnings);
    const surroundings = {
      defaults: { ...defaults, ...more.defaults },
      overrides: { ...overrides, ...more.overrides },
      facts: more.facts ?? facts,
    };
    return new LayeredInventory(this.contents, this.hierarchy.including(more.groups ?? {}), surroundings, findings);
  }

  private host(name: string): Host {
    const host = this.contents.hosts.get(name);
    if (host === undefined) throw new Refused(`${name} is not a host of the inventory.`);
    return host;
  }

  /** Whatever the inventory files say of any group is below every `group_vars` file, even that of `all`. */
  private groupLayers(host: string): Layer[] {
    const groups = this.hierarchy.groupsOf(host);
    const files = (names: string[]): Layer[] =>
      this.contents.varsFolders.flatMap((_folder, at) =>
        names.flatMap((name) => this.groupFiles.get(name)?.[at] ?? []),
      );
    const others = groups.map(({ name }) => name).filter((name) => name !== 'all');
    return [this.contents.lowest, ...groups.flatMap((group) => group.layers), ...files(['all']), ...files(others)];
  }

  private makeVariables(name: string, inHostvars: boolean): HostVariables {
    const { layers, source } = this.host(name);
    const own = flattened(layers);
    const groups = this.hierarchy.groupsOf(name);
    const names = groups.map((group) => group.name);
    const peers = remembered(this.peers, JSON.stringify([names, source, ...own.keys()]), () => {
      const telling = groups.filter(
        (group) => group.layers.length > 0 || this.groupFiles.get(group.name)?.some((files) => files.length > 0),
      );
      return {
        inherited: remembered(this.inherited, JSON.stringify(telling.map((group) => group.name)), () =>
          flattened(this.groupLayers(name)),
        ),
        groupNames: names.filter((group) => group !== 'all').sort(),
        source,
        outcomes: new Map(),
      };
    });
    return new HostVariables(name, own, peers, this.play, inHostvars);
  }

  private variablesOf(host: string): HostVariables {
    return this.own.get(host) ?? remembered(this.own, host, () => this.makeVariables(host, false));
  }

  private hostvarsOf(host: string): LazyDict | undefined {
    if (!this.contents.hosts.has(host)) return undefined;
    return remembered(this.throughHostvars, host, () => this.makeVariables(host, true).asHostvars());
  }
}
