import type { Json } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import { FactsNeeded } from './inventory.ts';
import type { Value } from './inventory.ts';
import { resetSteps, spend, spendOn } from './jinja/limits.ts';
import { render } from './jinja/render.ts';
import {
  defined,
  entries,
  isDict,
  LazyDict,
  OMIT,
  TemplateError,
  Undefined,
  UndefinedUse,
  WholeFloat,
} from './jinja/values.ts';
import type { Data, Key, Site } from './jinja/values.ts';
import { Trace } from './trace.ts';
import type { Leaf } from './trace.ts';
import type { Vault } from './vault.ts';
import { isPlain, MAX_NESTING, Secret, Template } from './written.ts';
import type { Setting, Written } from './written.ts';

/** A host's variables, as the evaluator needs them. */
export interface Scope {
  readonly host: string;
  readonly outcomes: Map<Written, Outcome>;
  /** Of the hosts that are like it. */
  readonly sharedOutcomes: Map<Written, Outcome>;
  variable(name: string): Data | undefined;
}

/** What came of a template, or of a list or map that holds templates. */
export interface Outcome {
  data: Data;
  error?: Error;
  secrets?: ReadonlySet<Leaf>;
  perHost: boolean;
  /** As JSON, once it has been asked for and proved to be the same for every host that shares the outcome. */
  value?: Value;
}

/** A value needs a variable that nothing defines, such as a default of a role that is not there. */
export class UndefinedVariable extends Refused {}

function refusalOf(error: TemplateError | UndefinedUse, asked: Site, host: string): Refused {
  const { detail, site = asked } = error instanceof UndefinedUse ? error.marker : error;
  const subject = site.variable === asked.variable ? site.variable : `${site.variable}, which ${asked.variable} uses,`;
  const message = `${subject} cannot be evaluated: ${error.message}${detail === undefined ? '' : ` (${detail.slice(0, 200)})`}.`;
  const problem = { severity: 'error', message, host, ...site.origin } as const;
  if (error instanceof TemplateError)
    return new Refused([{ ...problem, remedy: 'Change the template, or write the value itself.' }]);
  return new UndefinedVariable([{ ...problem, remedy: 'Define it, or give the template a default().' }]);
}

/** Evaluates templates on demand, each at most once, and follows secrets through them. */
export class Evaluator {
  private readonly stack: { scope: Scope; written: Written; site: Site }[] = [];
  private readonly files = new Map<string, { text: string; secret: boolean }>();
  private trace = new Trace(undefined);

  constructor(
    private readonly directory: string,
    private readonly vault: Vault,
  ) {}

  value(scope: Scope, { written, origin }: Setting, variable: string): Value | undefined {
    const known = (scope.sharedOutcomes.get(written) ?? scope.outcomes.get(written))?.value;
    if (known !== undefined) return known;
    const site = { variable, origin };
    const trace = (this.trace = new Trace(scope));
    resetSteps();
    try {
      const data = this.read(scope, written, site);
      if (data === OMIT) return undefined;
      const value = this.finished(data, trace);
      const { perHost, secrets } = trace;
      (perHost ? scope.outcomes : scope.sharedOutcomes).set(written, { data, perHost, secrets, value });
      return value;
    } catch (error) {
      throw error instanceof TemplateError || error instanceof UndefinedUse
        ? refusalOf(error, site, scope.host)
        : error;
    }
  }

  /** Reads a value on behalf of the template that is being evaluated. */
  read(scope: Scope, written: Written, site: Site): Data {
    if (isPlain(written)) return this.trace.saw(written);
    if (written instanceof Secret) return this.trace.sawSecret(written.reveal());
    if (written instanceof Map) {
      const get = (key: Key): Data | undefined =>
        written.has(key) ? this.read(scope, written.get(this.trace.saw(key)) ?? null, site) : undefined;
      return new LazyDict(() => written.keys(), get, true);
    }
    const outcome =
      scope.sharedOutcomes.get(written) ?? scope.outcomes.get(written) ?? this.evaluate(scope, written, site);
    if (outcome.perHost) this.dependsOn(scope);
    if (outcome.error !== undefined) throw outcome.error;
    return this.trace.saw(outcome.data, outcome.secrets);
  }

  /** Notes that the template's result may be another for another host. */
  dependsOn(scope: Scope): void {
    if (this.trace.scope === scope) this.trace.perHost = true;
  }

  /** For `hostvars[name]`, which is the same whichever host asks. */
  forAnyHost<T>(read: () => T): T {
    const { trace } = this;
    const { perHost } = trace;
    try {
      return read();
    } finally {
      trace.perHost = perHost;
    }
  }

  private evaluate(scope: Scope, written: Template | Written[], site: Site): Outcome {
    const again = this.stack.findIndex((frame) => frame.written === written && frame.scope === scope);
    if (again >= 0) {
      const loop = [...this.stack.slice(again).map((frame) => frame.site.variable), site.variable];
      throw new TemplateError(`it refers to itself: ${loop.join(' > ')}`, undefined, site);
    }
    if (this.stack.length >= MAX_NESTING) {
      throw new TemplateError(`variables refer to each other more than ${MAX_NESTING} deep`, undefined, site);
    }
    const outer = this.trace;
    const trace = (this.trace = new Trace(scope, written instanceof Template && written.secret));
    this.stack.push({ scope, written, site });
    let outcome: Outcome;
    try {
      const result = Array.isArray(written)
        ? written.map((item) => this.read(scope, item, site))
        : this.rendered(scope, written);
      const data = result instanceof Undefined ? new Undefined(...trace.located(result.reason, result, site)) : result;
      const secrets = trace.conclude(data, Array.isArray(written) ? [] : written.body);
      outcome = { data, secrets, perHost: trace.perHost };
    } catch (error) {
      const cause = error instanceof RangeError ? new TemplateError('it is nested too deeply, or too large') : error;
      if (!(cause instanceof TemplateError || cause instanceof Refused || cause instanceof FactsNeeded)) throw cause;
      const located =
        cause instanceof TemplateError ? new TemplateError(...trace.located(cause.message, cause, site)) : cause;
      outcome = { data: null, error: located, perHost: trace.perHost };
    } finally {
      this.stack.pop();
      this.trace = outer;
    }
    // Facts can arrive later.
    if (!(outcome.error instanceof FactsNeeded))
      (outcome.perHost ? scope.outcomes : scope.sharedOutcomes).set(written, outcome);
    return outcome;
  }

  private rendered(scope: Scope, template: Template): Data {
    return render(template.source, template.body, {
      directory: this.directory,
      variable: (name) => scope.variable(name),
      taint: (secret) => void this.trace.sawSecret(secret),
      read: (path) => {
        const file = this.files.get(path) ?? this.vault.read(path);
        this.files.set(path, file);
        if (file.secret) this.trace.sawSecret(file.text);
        return file.text;
      },
    });
  }

  private finished(root: Data, trace: Trace): Value {
    const secretPaths: Value['secretPaths'] = [];
    const convert = (data: Data, path: (string | number)[]): Json => {
      spend(1);
      if (path.length > MAX_NESTING) throw new TemplateError('it refers to itself, or is nested too deeply');
      if (Array.isArray(data))
        return data.filter((item) => item !== OMIT).map((item, at) => convert(item, [...path, at]));
      if (isDict(data)) {
        const pairs = entries(data).filter(([, item]) => item !== OMIT);
        const found = secretPaths.length;
        const object = Object.fromEntries(
          pairs.map(([key, item]) => [String(key), convert(item, [...path, String(key)])]),
        );
        // A path through a secret key would give the key away.
        if (data instanceof Map && pairs.some(([key]) => trace.isSecret(key)))
          secretPaths.splice(found, Infinity, path);
        return object;
      }
      const leaf = defined(data instanceof WholeFloat ? data.value : data);
      if (typeof leaf === 'function' || (typeof leaf === 'object' && leaf !== null)) {
        throw new TemplateError('a method was not called');
      }
      spendOn(leaf);
      if (trace.isSecret(leaf)) secretPaths.push(path);
      return leaf;
    };
    return { value: convert(root, []), secretPaths };
  }
}
