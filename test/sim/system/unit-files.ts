/** systemd's unit files, as they are on the disk. */
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';

export const UNITS = '/etc/systemd/system';

/** The values of each setting, whatever its section. */
export type Settings = Record<string, Bytes[]>;

export function parseUnit(text: Bytes, settings: Settings = {}): Settings {
  for (const [, name = '', value = ''] of text.replaceAll('\\\n', ' ').matchAll(/^(\w+)=(.*)$/gm))
    settings[name] = value === '' ? [] : [...(settings[name] ?? []), value];
  return settings;
}

export function isMasked({ disk }: Host, name: string): boolean {
  const inode = disk.lstat(`${UNITS}/${name}`);
  return inode?.kind === 'link' && inode.target === '/dev/null';
}

/** Its own file, and then its drop-ins. */
export function filesOf(host: Host, name: string): string[] {
  const { disk } = host;
  const path = `${UNITS}/${name}`;
  if (isMasked(host, name) || disk.stat(path)?.kind !== 'file') return [];
  return [path, ...[...disk.walk(`${path}.d`)].map(([one]) => one).filter((one) => /\/[^./][^/]*\.conf$/.test(one))];
}

export function readUnit(host: Host, name: string): Settings | undefined {
  const files = filesOf(host, name);
  if (files.length === 0) return undefined;
  return files.reduce<Settings>((settings, file) => parseUnit(host.disk.read(file), settings), {});
}

/** The links that enable units, as their paths and the units' names. */
export function enablingLinks({ disk }: Host): [path: string, unit: string][] {
  const folders = disk.list(UNITS).filter((name) => name.endsWith('.wants'));
  return folders.flatMap((folder) =>
    disk.list(`${UNITS}/${folder}`).map((unit): [string, string] => [`${UNITS}/${folder}/${unit}`, unit]),
  );
}

export function wordsOf(line: Bytes): Bytes[] {
  const words = line.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])+/g) ?? [];
  const unescaped = (text: Bytes): Bytes => text.replace(/\\(.)/g, (_, one: string) => (one === 'n' ? '\n' : one));
  return words.map((word) =>
    word.replace(
      /"((?:\\.|[^"\\])*)"|'([^']*)'|(\\.)/g,
      (_, double?: string, single?: string, bare?: string) => single ?? unescaped(double ?? bare ?? ''),
    ),
  );
}

/** Undefined if a file that it needs is missing. Files are read at each start, with no reload. */
export function environmentOf({ disk }: Host, settings: Settings): Record<string, Bytes> | undefined {
  const env: Record<string, Bytes> = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin' };
  for (const word of (settings.Environment ?? []).flatMap(wordsOf))
    env[word.slice(0, word.indexOf('='))] = word.slice(word.indexOf('=') + 1).replaceAll('%%', '%');
  for (const file of settings.EnvironmentFile ?? []) {
    const path = file.replace(/^-/, '');
    if (disk.stat(path)) {
      for (const [, name = '', value = ''] of disk.read(path).matchAll(/^(\w+)=(.*)$/gm))
        env[name] = wordsOf(value).join(' ');
    } else if (path === file) return undefined;
  }
  return env;
}

export function commandOf(line: Bytes, env: Record<string, Bytes>): Bytes[] {
  return wordsOf(line).flatMap((word) =>
    /^\$\w+$/.test(word)
      ? wordsOf(env[word.slice(1)] ?? '')
      : word.replace(/\$\{(\w+)\}|\$\$|%%/g, (all, name?: string) => (name ? (env[name] ?? '') : all[0]!)),
  );
}
