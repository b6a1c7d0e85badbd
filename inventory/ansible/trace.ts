import { LazyDict, WholeFloat } from './jinja/values.ts';
import type { Data, Site } from './jinja/values.ts';

/** Text or a number. Booleans and None are never secret. */
export type Leaf = string | number;

/** Adds every leaf and key of a value or a syntax tree. A lazy dictionary reports its leaves when they are read. */
function collect(value: unknown, leaves: Set<Leaf>, visited = new Set<unknown>()): Set<Leaf> {
  if (typeof value === 'string' || typeof value === 'number') return leaves.add(value);
  if (typeof value !== 'object' || value === null || value instanceof LazyDict || visited.has(value)) return leaves;
  visited.add(value);
  for (const inner of value instanceof Map ? [...value].flat() : Object.values(value)) collect(inner, leaves, visited);
  return leaves;
}

/** What one template has read: whether any of it was secret, or particular to its host. */
export class Trace {
  perHost = false;
  secrets?: Set<Leaf>;
  private readonly seen: Data[] = [];

  constructor(
    readonly scope: unknown,
    /** The template's own text is secret. */
    private readonly encrypted = false,
  ) {
    if (encrypted) this.secrets = new Set();
  }

  saw<T extends Data>(data: T, secrets?: ReadonlySet<Leaf>): T {
    this.seen.push(data);
    for (const secret of secrets ?? []) (this.secrets ??= new Set()).add(secret);
    return data;
  }

  sawSecret<T extends Leaf | WholeFloat>(secret: T): T {
    (this.secrets ??= new Set()).add(secret instanceof WholeFloat ? secret.value : secret);
    return secret;
  }

  isSecret(leaf: unknown): boolean {
    return leaf !== '' && this.secrets?.has(leaf as Leaf) === true;
  }

  /**
   * Freezes the result, and gives its secret leaves. Once a template has read a secret, every leaf that it made is
   * secret: only one that it passed on unchanged from a public variable or from its own text is not.
   */
  conclude(result: Data, syntax: unknown): Set<Leaf> | undefined {
    this.freeze(result);
    if (this.secrets === undefined) return undefined;
    const known = collect([this.seen, this.encrypted ? [] : syntax], new Set());
    const secrets = [...collect(result, new Set())].filter((leaf) => this.isSecret(leaf) || !known.has(leaf));
    return secrets.length > 0 ? new Set(secrets) : undefined;
  }

  /** The parts of a failure, placed at this template unless a deeper one has claimed it, and with no secret in them. */
  located(reason: string, failure: { detail?: string; site?: Site }, site: Site): [string, string | undefined, Site] {
    if (failure.site !== undefined) return [reason, failure.detail, failure.site];
    if (this.encrypted)
      return ['its template, which is encrypted, is faulty or uses something undefined', undefined, site];
    return [reason, this.secrets === undefined ? failure.detail : undefined, site];
  }

  private freeze(data: Data): void {
    if (data instanceof LazyDict && data.ofThisHost) this.perHost = true;
    if (!(Array.isArray(data) || data instanceof Map)) return;
    // What is frozen came from a variable, whose own outcome has said whether it is this host's alone.
    if (Object.isFrozen(data)) return;
    Object.freeze(data);
    for (const inner of data.values()) this.freeze(inner);
  }
}
