import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArguments, type Argument } from './ssh-arguments.ts';
import { readSshConfig, type Section } from './ssh-config.ts';
import type { SshOption } from './ssh-options.ts';

/** What logins take from the machine that reads the inventory. Each thing is read once, however many hosts need it. */
export class Workstation {
  readonly home = homedir();
  readonly user = localUser();
  readonly defaultIdentityFiles = ['id_rsa', 'id_ecdsa', 'id_ed25519']
    .map((name) => join(this.home, '.ssh', name))
    .filter((file) => existsSync(file));
  readonly directory: string;
  readonly #paths = new Map<string, string | Error>();
  readonly #configs = new Map<string, Section[] | Error>();
  readonly #arguments = new Map<string, Argument[] | Error>();

  constructor(directory: string) {
    this.directory = directory;
  }

  path(text: string): string {
    return once(this.#paths, text, () =>
      text === '~' || text.startsWith('~/') ? join(this.home, text.slice(1)) : resolve(this.directory, text),
    );
  }

  /** The file that `-F` names, or else the user's own. */
  config(named: SshOption | undefined): Section[] {
    const [word = ''] = named?.words ?? [];
    return once(this.#configs, word, () => {
      const file = this.path(word || '~/.ssh/config');
      if (word === 'none' || (!named && !existsSync(file))) return [];
      return readSshConfig(file, this.home, named?.origin() ?? { file });
    });
  }

  arguments(text: string): Argument[] {
    return once(this.#arguments, text, () => parseArguments(text));
  }
}

function once<T>(outcomes: Map<string, T | Error>, key: string, compute: () => T): T {
  let outcome = outcomes.get(key);
  if (outcome === undefined) {
    try {
      outcome = compute();
    } catch (error) {
      outcome = error as Error;
    }
    outcomes.set(key, outcome);
  }
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return process.env.USER ?? 'root';
  }
}
