import type { Json, JsonObject } from '../cluster/json.ts';
import type { Machine } from '../cluster/machine.ts';
import { Refused } from '../cluster/problem.ts';
import { FactsNeeded, type Inventory, type Origin, type Value } from './ansible/inventory.ts';
import { mentionsIn, type Definitions } from './definitions.ts';
import type { Findings } from './findings.ts';
import { holdsSecret, isReference, leavesOf, sealReferences, sealSecrets } from './sealing.ts';
import { VARIABLES } from './variables/table.ts';
import type { Dialect, Variable } from './variables/variable.ts';

export interface Source {
  inventory: Inventory;
  dialect: Dialect;
  defaults: JsonObject;
  definitions: Definitions;
  /** Absent when no host has been asked. */
  machines?: ReadonlyMap<string, Machine>;
  /** What an adopted cluster was found to be. It takes the place of the dialect's defaults. */
  implied?: JsonObject;
  /** What relative paths start from. */
  directory: string;
}

export interface Reading {
  clear: unknown;
  sealed: unknown;
  /** The value is the user's, and not a default or a stand-in for a bad one. */
  given: boolean;
}

const LONGEST_SHOWN = 120;
const ABSENT: Reading = { clear: undefined, sealed: undefined, given: false };

/** JSON's escapes keep a value's control characters away from the terminal. */
export function show(value: unknown): string {
  // A private key is easily pasted in place of its public half.
  const text = JSON.stringify(value)?.replace(/(?<=AGE-SECRET-KEY-)[\w-]+/g, '(hidden)') ?? 'unset';
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}

/** Evaluates and parses the table's variables. A bad value is reported, and its default takes its place. */
export class Reader {
  readonly source: Source;
  readonly findings: Findings;
  readonly #readings = new Map<Variable, Map<string, Reading>>();

  constructor(source: Source, findings: Findings) {
    this.source = source;
    this.findings = findings;
  }

  read(host: string, name: string): Reading {
    const { definitions } = this.source;
    const variable = VARIABLES.get(name);
    if (!variable || (!definitions.of(host).has(name) && this.#defaultOf(name, variable) === undefined)) return ABSENT;
    const key = definitions.fingerprint(host, name);
    let readings = this.#readings.get(variable);
    if (!readings) this.#readings.set(variable, (readings = new Map()));
    let reading = readings.get(key);
    if (!reading) {
      reading = this.#fromUser(host, name, variable) ?? this.#byDefault(host, name, variable);
      readings.set(key, reading);
    }
    return reading;
  }

  /** Undefined if the template fails, which is reported, or needs facts that nobody has yet. */
  evaluate(host: string, name: string, inventory = this.source.inventory): Value | undefined {
    try {
      return inventory.value(host, name);
    } catch (error) {
      if (error instanceof Refused) {
        for (const problem of error.problems) this.findings.add(problem, problem.file && `evaluating ${name}`);
      } else if (!(error instanceof FactsNeeded)) {
        throw error;
      } else if (this.source.machines?.has(host)) {
        const message = `${name} needs the facts of a host that did not answer, so it is taken as unset.`;
        this.findings.add({ severity: 'warning', message, ...this.origin(host, name) });
      }
      return undefined;
    }
  }

  /** Where the user set the variable, or else something that its default is made from. */
  origin(host: string, name: string): Origin | undefined {
    const { definitions } = this.source;
    const reached = new Set([name]);
    for (const candidate of reached) {
      const origin = definitions.of(host).get(candidate)?.origin;
      if (origin) return origin;
      for (const mentioned of definitions.mentions(host, candidate)) reached.add(mentioned);
    }
    return undefined;
  }

  /** A program of an adopted cluster gets no flag or field that it does not have, unless the user asks. */
  #defaultOf(name: string, variable: Variable): Json | undefined {
    const { dialect, implied } = this.source;
    if (implied && (variable.sets || Object.hasOwn(implied, name))) return implied[name];
    return variable.defaults[dialect];
  }

  #fromUser(host: string, name: string, variable: Variable): Reading | undefined {
    const given = this.source.definitions.of(host).has(name) ? this.evaluate(host, name) : undefined;
    const reading = given && this.#parse(host, name, variable, given);
    return reading && { clear: reading.clear, sealed: reading.sealed, given: true };
  }

  #byDefault(host: string, name: string, variable: Variable): Reading {
    const { inventory, defaults } = this.source;
    const value = this.#defaultOf(name, variable);
    if (value === undefined) return ABSENT;
    if (typeof value !== 'string' || !value.includes('{{')) {
      return this.#parse(host, name, variable, { value, secretPaths: [] }) ?? ABSENT;
    }
    // A bad value has been reported where it stands, and must not spoil the defaults that are made from it.
    const unusable = [name, ...mentionsIn(value)].filter(
      (one) =>
        VARIABLES.has(one) &&
        Object.hasOwn(defaults, one) &&
        this.source.definitions.of(host).has(one) &&
        (one === name || !this.read(host, one).given),
    );
    const repairs = Object.fromEntries(unusable.map((one) => [one, defaults[one] ?? null]));
    for (const overrides of [unusable.length > 0 ? repairs : undefined, defaults]) {
      const evaluated = this.evaluate(host, name, overrides && inventory.within({ overrides }));
      const reading = evaluated && this.#parse(host, name, variable, evaluated);
      if (reading) return reading;
    }
    return ABSENT;
  }

  #parse(host: string, name: string, variable: Variable, given: Value): Reading | undefined {
    if (given.value === null) return undefined;
    const value = sealReferences(variable, given.value);
    if (variable.secret === true && isReference(given.value)) return { clear: value, sealed: value, given: false };
    const parsed = variable.kind.schema.safeParse(value);
    const forged = leavesOf(given.value).some(({ leaf }) => leaf.includes('<sealed:'));
    if (parsed.success && !forged) {
      const sealed = sealSecrets(variable, given, parsed.data as Json, { host, variable: name });
      return { clear: parsed.data, sealed, given: false };
    }
    if (typeof value === 'string' && value.trim() === '') return undefined;

    const secret = holdsSecret(variable, given);
    const [issue] = parsed.error?.issues ?? [];
    let message = `${name} is ${secret ? 'not valid (it holds a secret, so it is not shown)' : show(value)}.`;
    if (issue && issue.path.length > 0) {
      const part = issue.path.reduce<unknown>((inner, key) => (inner as Record<PropertyKey, unknown>)?.[key], value);
      const shown = secret || part === undefined ? '' : ` is ${show(part)}`;
      message = `${name}${issue.path.map((key) => `[${show(key)}]`).join('')}${shown}: ${issue.message}.`;
    } else if (issue?.code === 'unrecognized_keys') {
      message = `${name} has keys that Keelson does not know: ${show(issue.keys)}.`;
    }
    const remedy = forged
      ? 'Remove "<sealed:", which marks secrets.'
      : issue?.path.length
        ? 'Correct that entry.'
        : `Make it ${variable.kind.expects}.`;
    this.findings.add({ severity: 'error', message, remedy, ...this.origin(host, name) }, `parsing ${name}`);
    return undefined;
  }
}
