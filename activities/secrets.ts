import { readFile } from 'node:fs/promises';
import { NeedsPerson } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { sealsIn, unseal, type SealedRef } from '../cluster/sealed.ts';
import { loadInventory, type LoadedInventory } from '../inventory/load.ts';

/** What kubeadm and people's URLs may print, whatever the inventory holds. */
const ALWAYS_HIDDEN: [RegExp, string][] = [
  [/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/g, '$1.(hidden)'],
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*-----)?/g, '(hidden key)'],
  [/(:\/\/)[^\s/]{1,500}@/g, '$1(hidden)@'],
];

/** Hiding anything shorter would garble the message, and give the secret away by where the gaps are. */
const SHORTEST_HIDDEN = 4;

/** The secrets that one activity has opened, and so must keep out of what it returns or throws. */
export class Secrets {
  readonly #opened = new Map<string, string>();
  readonly #included = new Set<string>();
  readonly #origin: InventoryRequest;
  #inventory?: Promise<LoadedInventory>;

  constructor(origin: InventoryRequest) {
    this.#origin = origin;
  }

  inventory(): Promise<LoadedInventory> {
    return (this.#inventory ??= loadInventory(this.#origin));
  }

  async unseal<T>(value: T): Promise<T> {
    for (const [text, ref] of sealsIn(JSON.stringify(value))) {
      if (!this.#opened.has(text)) this.#opened.set(text, await this.#resolve(ref));
    }
    return unseal(value, this.#opened);
  }

  get known(): string[] {
    return [...new Set([...this.#opened.values(), ...this.#included])];
  }

  /** For secrets that came from a host or the cluster. */
  include(secrets: string[]): void {
    for (const secret of secrets) this.#included.add(secret);
  }

  hide(text: string): string {
    const secrets = this.known.filter((secret) => secret.length >= SHORTEST_HIDDEN);
    const forms = secrets.flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret),
      Buffer.from(secret).toString('base64'),
      ...secret.split('\n'),
    ]);
    // The longest first, or one secret inside another would leave the rest of that one showing.
    const known = forms
      .filter((form) => form.length >= SHORTEST_HIDDEN)
      .sort((a, b) => b.length - a.length)
      .reduce((rest, form) => rest.replaceAll(form, '(hidden)'), text);
    return ALWAYS_HIDDEN.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), known);
  }

  async #resolve(ref: SealedRef): Promise<string> {
    if ('variable' in ref) return (await this.inventory()).secret(ref);
    if ('env' in ref) {
      const value = process.env[ref.env];
      if (value === undefined)
        throw new NeedsPerson(`The worker has no environment variable ${ref.env}. Give it that secret.`);
      return value;
    }
    const text = await readFile(ref.file, 'utf8').catch((error: NodeJS.ErrnoException) => {
      throw new NeedsPerson(`The worker cannot read the secret in ${ref.file} (${error.code}). Put it there.`);
    });
    return text.replace(/^\uFEFF|\r?\n$/g, '');
  }
}
