import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import type { Origin } from '../ansible/inventory.ts';
import { matchesPatterns, matchesWildcards } from './patterns.ts';
import { parseOption, type Report, type SshOption } from './ssh-options.ts';

/** OpenSSH's own limit. */
const INCLUDE_DEPTH = 16;

/** A `Host` or `Match` line and what follows it, or the top of a file. An included file is a list of sections. */
export interface Section {
  condition?: SshOption;
  body: (SshOption | Section[])[];
}

/** The options for one server. As in OpenSSH the first value of each wins, but for IdentityFile, which adds up. */
export class OptionSet {
  readonly first = new Map<string, SshOption>();
  readonly identityFiles = new Set<SshOption>();

  constructor(options: SshOption[]) {
    for (const option of options) this.add(option);
  }

  add(option: SshOption): void {
    // Whichever of these two comes first shuts out the other.
    const key = option.name === 'proxyjump' || option.name === 'proxycommand' ? 'proxy' : option.name;
    if (key === 'identityfile') this.identityFiles.add(option);
    else if (!this.first.has(key)) this.first.set(key, option);
  }

  word(name: string): string | undefined {
    return this.first.get(name)?.words[0];
  }
}

/** Throws `Refused` for a file that `ssh` would refuse too. */
export function readSshConfig(file: string, home: string, origin: Origin, depth = 0): Section[] {
  if (depth > INCLUDE_DEPTH) throw unreadable(origin, `Include nests more than ${INCLUDE_DEPTH} deep`);
  const text = attempt(origin, () => readFileSync(file, 'utf8'));
  let section: Section = { body: [] };
  const sections = [section];
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const here = { file, line: index + 1 };
    const option = { ...attempt(here, () => parseOption(line)), origin: () => here };
    if (option.name === 'host' || option.name === 'match') {
      section = { condition: option, body: [] };
      sections.push(section);
    } else if (option.name === 'include') {
      const files = option.words.flatMap((word) =>
        glob(
          resolve(
            home,
            '.ssh',
            word.replace(/^~(?=\/)/, () => home),
          ),
        ),
      );
      section.body.push(...files.map((included) => readSshConfig(included, home, here, depth + 1)));
    } else {
      section.body.push(option);
    }
  }
  return sections;
}

function attempt<T>(origin: Origin, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw unreadable(origin, (error as Error).message);
  }
}

function unreadable(origin: Origin, cause: string): Refused {
  const remedy = 'Correct it, or name another file with -F in ansible_ssh_common_args.';
  return new Refused([
    { severity: 'error', message: `Cannot read the SSH configuration: ${cause}.`, remedy, ...origin },
  ]);
}

function glob(pattern: string): string[] {
  let paths = ['/'];
  for (const part of pattern.split('/')) {
    paths = paths.flatMap((path) =>
      (/[*?]/.test(part) ? namesLike(part, path) : [part]).map((name) => join(path, name)),
    );
  }
  return paths.filter((path) => existsSync(path) && !existsSync(`${path}/.`));
}

function namesLike(pattern: string, folder: string): string[] {
  if (!existsSync(`${folder}/.`)) return [];
  return attempt({ file: folder }, () => readdirSync(folder))
    .filter((name) => matchesWildcards(pattern, name) && name.startsWith('.') === pattern.startsWith('.'))
    .sort();
}

/** The address that a name stands for, going by the options so far. */
export function addressOf(name: string, options: OptionSet): string {
  return options.word('hostname')?.replace(/%[h%]/g, (token) => (token === '%h' ? name : '%')) ?? name;
}

/** Adds to `options` what the configuration says about the server called `name`. */
export function applySshConfig(
  config: Section[],
  name: string,
  options: OptionSet,
  localUser: string,
  report: Report,
): void {
  let host = name;
  let isFinalPass = false;
  let wantsFinalPass = false;

  function subjectOf(criterion: string): string | undefined {
    if (criterion === 'host') return (isFinalPass ? host : addressOf(name, options)).toLowerCase();
    if (criterion === 'originalhost') return name.toLowerCase();
    if (criterion === 'user') return options.word('user') ?? localUser;
    return criterion === 'localuser' ? localUser : undefined;
  }

  function holds({ name: keyword, words, origin }: SshOption): boolean {
    if (keyword === 'host') return matchesPatterns(words, host);
    let matched = true;
    let undecided: string | undefined;
    const rest = words.values();
    for (const word of rest) {
      const [, not, spelled = '', inline] = /^(!?)([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      const criterion = spelled.toLowerCase();
      let result = criterion === 'all' || isFinalPass;
      wantsFinalPass ||= criterion === 'final';
      if (!['all', 'final', 'canonical'].includes(criterion)) {
        const patterns = inline ?? rest.next().value ?? '';
        const subject = subjectOf(criterion);
        if (subject === undefined) {
          undecided = criterion;
          continue;
        }
        result = matchesPatterns((criterion.endsWith('host') ? patterns.toLowerCase() : patterns).split(','), subject);
      }
      matched &&= result !== (not === '!');
    }
    if (matched && undecided !== undefined) {
      const remedy = 'If the hosts need its options, put them under a Host line.';
      report('warning', origin(), `Keelson does not evaluate Match ${undecided}, and skips this block.`, remedy);
    }
    return matched && undecided === undefined;
  }

  function walk(sections: Section[]): void {
    for (const { condition, body } of sections) {
      if (condition && !holds(condition)) continue;
      for (const entry of body) {
        if (Array.isArray(entry)) walk(entry);
        else options.add(entry);
      }
    }
  }

  walk(config);
  if (!wantsFinalPass) return;
  host = addressOf(name, options);
  isFinalPass = true;
  walk(config);
}
