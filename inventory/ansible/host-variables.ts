import { isIP } from 'node:net';
import { dirname } from 'node:path';
import type { JsonObject } from '../../cluster/json.ts';
import type { Evaluator, Outcome, Scope } from './evaluator.ts';
import { fromJson } from './formats/json.ts';
import { FactsNeeded } from './inventory.ts';
import type { DefinitionParts, Surroundings, Value } from './inventory.ts';
import { LazyDict } from './jinja/values.ts';
import type { Data } from './jinja/values.ts';
import { isPlain, Setting } from './written.ts';
import type { Layer, Written } from './written.ts';

/** Interfaces give facts any name, so every `ansible_*` is taken for a fact but those that say how to run Ansible. */
const NOT_A_FACT =
  /^ansible_(host|port|user|pass(word)?|connection|timeout|pipelining|private_key(_file|_passphrase)?|host_key_checking|(ssh|scp|sftp|paramiko|become|sudo|su|shell|winrm|psrp|play|role|loop|parent|dependent|remote|async|inventory|config|search|collection)(_.*)?|.*_interpreter|.*_mode|.*_tags|group_priority|version|verbosity|forks|limit|managed|playbook_python)$/;
const isFact = (name: string): boolean => name.startsWith('ansible_') && !NOT_A_FACT.test(name);

const BUILT_IN = { file: 'Ansible' };
const MAGIC = new Set([
  'inventory_hostname',
  'inventory_hostname_short',
  'inventory_file',
  'inventory_dir',
  'group_names',
]);

/** What is the same for every host. */
export interface Play {
  evaluator: Evaluator;
  overrides: Layer;
  extra: Layer;
  defaults: Layer;
  magic: ReadonlyMap<string, Data>;
  facts: Surroundings['facts'];
}

/** Hosts of the same groups that set the same names themselves. A template that reads none of those names serves all. */
export interface Peers {
  inherited: Layer;
  /** `inherited` with the extra variables over it, once it has been asked for. */
  shared?: Layer;
  groupNames: string[];
  source: string | null;
  outcomes: Map<Written, Outcome>;
}

const plainValues = new WeakMap<Setting, Value>();

/** The variables of one host. */
export class HostVariables implements Scope {
  readonly outcomes = new Map<Written, Outcome>();
  readonly sharedOutcomes: Map<Written, Outcome>;
  private builtIns?: Map<string, Setting>;

  constructor(
    readonly host: string,
    private readonly own: Layer,
    private readonly peers: Peers,
    private readonly play: Play,
    private readonly inHostvars: boolean,
  ) {
    this.sharedOutcomes = peers.outcomes;
  }

  definitions(): Layer {
    const all = new Map(this.peers.inherited);
    for (const layer of [this.own, this.play.extra]) for (const [name, setting] of layer) all.set(name, setting);
    return all;
  }

  definitionParts(): DefinitionParts {
    const { own, peers, play } = this;
    const shared = (peers.shared ??= new Map([...peers.inherited, ...play.extra]));
    return { shared, own: play.extra.size === 0 ? own : new Map([...own].filter(([name]) => !play.extra.has(name))) };
  }

  value(name: string): Value | undefined {
    const setting = this.setting(name);
    if (setting === undefined) {
      const magic = this.play.magic.get(name);
      return typeof magic === 'string' ? { value: magic, secretPaths: [] } : undefined;
    }
    const { written } = setting;
    if (typeof written !== 'object' || written === null) return { value: written, secretPaths: [] };
    if (!isPlain(written)) return this.play.evaluator.value(this, setting, name);
    let value = plainValues.get(setting);
    if (value === undefined) plainValues.set(setting, (value = { value: setting.raw, secretPaths: [] }));
    return value;
  }

  variable(name: string): Data | undefined {
    const { evaluator, magic } = this.play;
    if (name === 'vars')
      return new LazyDict(
        () => this.names(),
        (key) => this.variable(String(key)),
        true,
      );
    if (this.own.has(name) || name.startsWith('inventory_hostname') || name.startsWith('ansible_'))
      evaluator.dependsOn(this);
    // While a task runs, Ansible fills this in from the connection.
    if (name === 'ansible_host' && !this.inHostvars && this.setting(name) === undefined) return this.host;
    return magic.get(name) ?? this.read(name);
  }

  asHostvars(): LazyDict {
    const { evaluator, magic } = this.play;
    return new LazyDict(
      () => this.names(),
      (key) =>
        key === 'hostvars' ? undefined : (magic.get(String(key)) ?? evaluator.forAnyHost(() => this.read(String(key)))),
    );
  }

  private names(): Set<string> {
    return new Set([...this.definitions().keys(), ...MAGIC, ...Object.keys(this.play.facts?.(this.host) ?? {})]);
  }

  private read(name: string): Data | undefined {
    const setting = this.setting(name);
    if (setting !== undefined)
      return this.play.evaluator.read(this, setting.written, { variable: name, origin: setting.origin });
    if (isFact(name) && this.play.facts?.(this.host) === undefined) {
      throw new FactsNeeded(`${name} is a fact of ${this.host}, which has not been asked for its facts.`);
    }
    return undefined;
  }

  private setting(name: string): Setting | undefined {
    const { overrides, extra, defaults } = this.play;
    return (
      overrides.get(name) ??
      extra.get(name) ??
      this.builtIn(name) ??
      this.own.get(name) ??
      this.peers.inherited.get(name) ??
      defaults.get(name)
    );
  }

  private builtIn(name: string): Setting | undefined {
    if (!MAGIC.has(name) && (this.play.facts === undefined || !isFact(name))) return undefined;
    let setting = this.builtIns?.get(name);
    if (setting === undefined) {
      const written = MAGIC.has(name) ? this.magic(name) : this.fact(name, this.play.facts?.(this.host));
      if (written === undefined) return undefined;
      (this.builtIns ??= new Map()).set(name, (setting = new Setting(written, BUILT_IN, `host ${this.host}`)));
    }
    return setting;
  }

  private magic(name: string): Written {
    const { source, groupNames } = this.peers;
    if (name === 'group_names') return groupNames;
    if (name === 'inventory_file') return source;
    if (name === 'inventory_dir') return source && dirname(source);
    return name === 'inventory_hostname' || isIP(this.host) ? this.host : this.host.replace(/\..*/s, '');
  }

  private fact(name: string, facts: JsonObject | undefined): Written | undefined {
    if (facts === undefined) return undefined;
    if (Object.hasOwn(facts, name)) return fromJson(facts[name] ?? null, BUILT_IN);
    if (name !== 'ansible_facts') return undefined;
    const unprefixed = Object.entries(facts).map(
      ([key, value]) => [key.replace(/^ansible_(?!local$)/, ''), value] as const,
    );
    return fromJson(Object.fromEntries(unprefixed), BUILT_IN);
  }
}
