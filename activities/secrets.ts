import { readFile } from 'node:fs/promises';
import { NeedsPerson } from '../cluster/problem.ts';
import type { InventoryRequest, SecretRef } from '../cluster/request.ts';
import { sealsIn, unseal, type CheckoutRef, type SealedRef } from '../cluster/sealed.ts';
import { loadInventory, type LoadedInventory } from '../inventory/load.ts';
import { InventoryOrigin } from '../inventory/origin.ts';
import { awsSecret } from '../inventory/secret-aws.ts';
import { admitSecret } from './confinement.ts';
import { recentInventory } from './recent-inventory.ts';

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
  readonly #request: InventoryRequest;
  #origin?: Promise<InventoryOrigin>;
  #checkedOut?: InventoryOrigin;
  #inventory?: Promise<LoadedInventory>;
  #recent?: Promise<LoadedInventory>;

  constructor(request: InventoryRequest) {
    this.#request = request;
  }

  /** An inventory in a repository is fetched when it is first asked for. */
  async origin(): Promise<InventoryOrigin> {
    return (this.#checkedOut = await (this.#origin ??= InventoryOrigin.of(this.#request)));
  }

  inventory(): Promise<LoadedInventory> {
    return (this.#inventory ??= this.origin().then(loadInventory));
  }

  async unseal<T>(value: T): Promise<T> {
    const folders = new Map<string, string>();
    for (const [text, ref] of sealsIn(JSON.stringify(value))) {
      if ('checkout' in ref) folders.set(text, (await this.origin()).folderOf(ref));
      else if (!this.#opened.has(text)) this.#opened.set(text, await this.#resolve(ref));
    }
    return unseal(value, new Map([...this.#opened, ...folders]));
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
      .reduce((rest, form) => rest.replaceAll(form, '(hidden)'), this.#checkedOut?.name(text) ?? text);
    return ALWAYS_HIDDEN.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), known);
  }

  async #resolve(ref: Exclude<SealedRef, CheckoutRef>): Promise<string> {
    if ('variable' in ref)
      return (await (this.#inventory ?? (this.#recent ??= this.origin().then(recentInventory)))).secret(ref);
    await admitSecret(ref);
    const secret = await this.#read(ref);
    return ref.quoted ? JSON.stringify(secret).slice(1, -1) : secret;
  }

  async #read(ref: SecretRef): Promise<string> {
    if ('aws' in ref) return awsSecret(ref.aws);
    if ('env' in ref) {
      const value = process.env[ref.env];
      if (value === undefined)
        throw new NeedsPerson(`The worker has no environment variable ${ref.env}. Give it that secret.`);
      return value;
    }
    const file = sealsIn(ref.file).size > 0 ? (await this.origin()).unseal(ref.file) : ref.file;
    const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
      throw new NeedsPerson(`The worker cannot read the secret in ${file} (${error.code}). Put it there.`);
    });
    return text.replace(/^\uFEFF|\r?\n$/g, '');
  }
}
