import { Refused } from '../problem.ts';
import type { Script } from '../shell.ts';
import type { HostFile } from '../spec.ts';

/** A value that is already in systemd's syntax. Only this module makes one. */
class Quoted {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  get text(): string {
    return this.#text;
  }
}

export type { Quoted };

type Value = string | number | Quoted;

/** A list repeats its directive, and `undefined` leaves it out. Text is literal: `%` is never a specifier. */
export type Section = Record<string, Value | readonly Value[] | undefined>;
export type Unit = Partial<Record<'Unit' | 'Service' | 'Timer' | 'Install', Section>>;

export const MANAGED_NOTICE = '# Keelson writes this file. To change it, change the inventory.';

/** The text may be a secret, so an error names its place alone. */
function oneLine(text: string, place: string): string {
  if (/(?!\t)\p{Cc}/u.test(text)) {
    throw new Refused(`${place} holds a line break or a control character, which systemd cannot take. Remove it.`);
  }
  return text;
}

function noSpecifiers(text: string): string {
  return text.replaceAll('%', '%%');
}

function word(text: string): string {
  return noSpecifiers(/^[\w%$+,./:=@-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`);
}

/** In a command, the words of an environment variable. */
export function wordsOf(variable: string): Quoted {
  return new Quoted(`$${variableName(variable)}`);
}

/** For `ExecStart` and its relatives. Each argument reaches the program as it is given. */
export function command(
  [program, ...args]: readonly [string, ...(string | Quoted)[]],
  { mayFail = false }: { mayFail?: boolean } = {},
): Quoted {
  if (!/^\/[^"'\\$]+$/.test(program)) {
    throw new Refused(
      `systemd cannot run ${JSON.stringify(program)}. Use an absolute path without quotes, backslashes or "$".`,
    );
  }
  const words = args.map((arg) => (arg instanceof Quoted ? arg.text : word(arg.replaceAll('$', () => '$$'))));
  return new Quoted(`${mayFail ? '-' : ''}${[word(program), ...words].join(' ')}`);
}

function variableName(name: string): string {
  if (/^[a-z_]\w*$/i.test(name)) return name;
  throw new Refused(`${JSON.stringify(name)} cannot name an environment variable. Use letters, digits and "_".`);
}

/** For `Environment`, which every user of the host can read. Secrets go in an `environmentFile`. */
export function environment(variables: Record<string, string>): Quoted[] {
  return Object.entries(variables).map(([name, value]) => new Quoted(word(`${variableName(name)}=${value}`)));
}

/** For `EnvironmentFile`. Only root can read it. */
export function environmentFile(path: string, variables: Record<string, string>): HostFile {
  const lines = Object.entries(variables).map(
    ([name, value]) => `${variableName(name)}="${oneLine(value, `${name} in ${path}`).replace(/["\\`$]/g, '\\$&')}"`,
  );
  return { path, mode: '0600', sensitive: true, content: [MANAGED_NOTICE, ...lines, ''].join('\n') };
}

function directive(unitName: string, key: string, value: Value): string {
  const place = `${key} of ${unitName}`;
  const text = oneLine(value instanceof Quoted ? value.text : noSpecifiers(String(value)), place);
  if (text.trimEnd().endsWith('\\')) {
    throw new Refused(`${place} ends in a backslash, which would swallow the next line. Remove it.`);
  }
  return `${key}=${text}`;
}

/** `name` has its suffix, as in `kubelet.service`. */
export function unitFile(name: string, unit: Unit): HostFile {
  const sections = Object.entries(unit).map(([title, section]) => {
    const lines = Object.entries(section).flatMap(([key, values]) =>
      [values ?? []].flat().map((value) => directive(name, key, value)),
    );
    return [`[${title}]`, ...lines].join('\n');
  });
  return {
    path: `/etc/systemd/system/${name}`,
    mode: '0644',
    content: `${MANAGED_NOTICE}\n${sections.join('\n\n')}\n`,
  };
}

/** A script, and a unit that runs it at each boot before the kubelet. Restarting the unit runs it again. */
export function bootScriptFiles(
  name: string,
  { description, path, script, order }: { description: string; path: string; script: Script; order: Section },
): HostFile[] {
  return [
    { path, mode: '0755', content: `#!/bin/bash\n${MANAGED_NOTICE}\n${script.source.trim()}\n` },
    unitFile(name, {
      Unit: { Description: description, ...order, Before: 'kubelet.service', StartLimitIntervalSec: 0 },
      Service: { Type: 'oneshot', RemainAfterExit: 'yes', ExecStart: command(['/bin/bash', path]) },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}
