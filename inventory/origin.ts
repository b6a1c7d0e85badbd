/** From a request to files on this machine's disk, and from those files' paths back to what any worker can find. */
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Refused, type Problem } from '../cluster/problem.ts';
import { isGit, type GitSource, type InventoryRequest, type LocalRequest } from '../cluster/request.ts';
import { seal, sealsIn, unseal, type CheckoutRef } from '../cluster/sealed.ts';
import { expandHome } from './ansible/files.ts';
import { confinementIn } from './confinement/policy.ts';
import { confine } from './confinement/request.ts';
import { checkout, commitOf } from './git/checkout.ts';
import { checkSource, plainRemote, revisionOf } from './git/source.ts';
import { checkWhole } from './git/whole.ts';
import { checkShape } from './request-shape.ts';

interface Checkout {
  git: string;
  commit: string;
  folder: string;
}

export class InventoryOrigin {
  /** For later activities: it names the same commits, however the branches move. */
  readonly pinned: InventoryRequest;
  readonly local: LocalRequest;
  readonly warnings: Problem[];
  /** By `URL#REF`. */
  readonly #checkouts: Map<string, Checkout>;

  private constructor(request: InventoryRequest, checkouts: Map<string, Checkout>, warnings: Problem[]) {
    this.#checkouts = checkouts;
    this.warnings = warnings;
    const commits = Object.fromEntries([...checkouts].map(([revision, { commit }]) => [revision, commit]));
    this.pinned = checkouts.size > 0 ? { ...request, commits } : request;
    const sources = [request.inventory].flat();
    const inventory = sources.map((source) => {
      if (isGit(source)) return resolve(join(this.#rootOf(source), source.path ?? '.'));
      return checkouts.size > 0 && !source.includes(',')
        ? resolve(request.directory ?? '.', expandHome(source))
        : source;
    });
    this.local = { ...request, inventory, directory: request.directory ?? [...checkouts.values()][0]?.folder };
  }

  /** Refuses what the worker's confinement does not allow, before anything is read or fetched. */
  static async of(given: InventoryRequest): Promise<InventoryOrigin> {
    checkShape(given);
    for (const source of [given.inventory].flat().filter(isGit)) checkSource(source);
    const confinement = confinementIn();
    const { request, warnings } = confinement ? confine(given, confinement) : { request: given, warnings: [] };
    const sources = [request.inventory].flat();
    const checkouts = new Map<string, Checkout>();
    for (const source of sources.filter(isGit)) {
      const [{ git }, revision] = [source, revisionOf(source)];
      if (checkouts.has(revision)) continue;
      const commit = request.commits?.[revision] ?? (await commitOf(source));
      const folder = await checkout(git, commit, confinement?.remotes.get(plainRemote(git)));
      checkouts.set(revision, { git, commit, folder });
    }
    const origin = new InventoryOrigin(request, checkouts, warnings);
    await origin.naming(() => {
      for (const [index, source] of sources.entries()) {
        if (isGit(source)) checkWhole(origin.local.inventory[index] ?? '', origin.#rootOf(source));
      }
    });
    return origin;
  }

  /** A copy in which a seal stands for each checkout's folder. */
  seal<T>(value: T): T {
    if (this.#checkouts.size === 0) return value;
    const sealFolders = <V>(inner: V): V =>
      this.#replace(inner, (checkout, url) => seal({ checkout, ...(url && { url }) }));
    // A secret's file may be in a checkout too, and its path is inside a seal already.
    const resealed = [...sealsIn(JSON.stringify(value))].flatMap(([text, ref]): [string, string][] =>
      'file' in ref ? [[text, seal(sealFolders(ref))]] : [],
    );
    return sealFolders(unseal(value, new Map(resealed)));
  }

  /** A copy with this machine's folders. Secrets stay sealed. */
  unseal<T>(value: T): T {
    const folders = [...sealsIn(JSON.stringify(value))].flatMap(([text, ref]): [string, string][] =>
      'checkout' in ref ? [[text, this.folderOf(ref)]] : [],
    );
    return unseal(value, new Map(folders));
  }

  folderOf({ checkout, url }: CheckoutRef): string {
    const folder = this.#checkouts.get(checkout)?.folder;
    if (folder === undefined) throw new Refused(`${checkout} is not among this operation's inventories.`);
    return url ? pathToFileURL(folder).href : folder;
  }

  /** A copy for people, who know the repository and not the worker's folder. */
  name<T>(value: T): T {
    return this.#replace(value, (_revision, _url, { git, commit }) => `${git}#${commit.slice(0, 12)}`);
  }

  /** Gives the files in a refusal their names in the repository. */
  async naming<T>(read: () => T | Promise<T>): Promise<T> {
    try {
      return await read();
    } catch (error) {
      throw error instanceof Refused && this.#checkouts.size > 0 ? new Refused(this.name(error.problems)) : error;
    }
  }

  #rootOf(source: GitSource): string {
    return this.folderOf({ checkout: revisionOf(source) });
  }

  #replace<T>(value: T, by: (revision: string, url: boolean, checkout: Checkout) => string): T {
    if (this.#checkouts.size === 0) return value;
    const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
    let json = JSON.stringify(value);
    for (const [revision, one] of this.#checkouts) {
      json = json.replaceAll(inJson(pathToFileURL(one.folder).href), () => inJson(by(revision, true, one)));
      json = json.replaceAll(inJson(one.folder), () => inJson(by(revision, false, one)));
    }
    return JSON.parse(json) as T;
  }
}
