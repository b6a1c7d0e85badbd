import { extname, join } from 'node:path';
import type { JsonObject } from '../../cluster/json.ts';
import { inspect, namesIn } from './files.ts';
import { fromJson } from './formats/json.ts';
import { parseYaml } from './formats/yaml.ts';
import type { YamlDocument } from './formats/yaml.ts';
import type { Origin } from './inventory.ts';
import { refusal } from './refusal.ts';
import type { Findings } from './refusal.ts';
import type { Vault } from './vault.ts';
import { Setting } from './written.ts';
import type { Layer, WrittenMap } from './written.ts';

/** In the order that Ansible tries them. */
export const YAML_EXTENSIONS = ['', '.yml', '.yaml', '.json'];

export function layerOf(document: YamlDocument, map: WrittenMap, scope: string): Layer {
  const layer = new Map<string, Setting>();
  for (const [key, value] of map) layer.set(String(key), new Setting(value, document.originOf(map, key), scope));
  return layer;
}

export function jsonLayer(variables: JsonObject, origin: Origin, scope: string, vault: Vault): Layer {
  return new Map(
    Object.entries(variables).map(([name, value]) => [
      name,
      new Setting(fromJson(value, origin, vault), origin, scope),
    ]),
  );
}

export function warnOfDuplicates({ duplicates }: YamlDocument, findings: Findings): void {
  for (const { key, origin } of duplicates)
    findings.warn(origin, `${key} is set twice here, and the later one counts.`, 'Remove one.');
}

export function readVarsFile(file: string, scope: string, vault: Vault, findings: Findings): Layer {
  const { text, secret } = vault.read(file);
  const document = parseYaml(text, { file, vault, secret });
  const { root } = document;
  if (root === null || (Array.isArray(root) && root.length === 0)) return new Map();
  if (!(root instanceof Map)) {
    throw refusal(
      { file, line: 1 },
      'A file of variables must be a YAML map.',
      'Write each as key: value, not key=value.',
    );
  }
  warnOfDuplicates(document, findings);
  return layerOf(document, root, scope);
}

function filesUnder(path: string): string[] {
  if (!inspect(path)?.isDirectory()) return [path];
  return namesIn(path).flatMap((name) => {
    if (name.startsWith('.') || name.endsWith('~') || !YAML_EXTENSIONS.includes(extname(name))) return [];
    return extname(name) !== '' && inspect(join(path, name))?.isDirectory() ? [] : filesUnder(join(path, name));
  });
}

/** The `group_vars` and `host_vars` beside one source. A file is read when its group or host is first asked for. */
export class VarsFolder {
  private readonly listings = new Map<string, Set<string>>();
  private readonly layers = new Map<string, Layer[]>();

  constructor(
    private readonly folder: string,
    private readonly vault: Vault,
  ) {}

  of(kind: 'group' | 'host', name: string, findings: Findings): Layer[] {
    const scope = `${kind} ${name}`;
    const known = this.layers.get(scope);
    if (known !== undefined) return known;
    const [chosen, ...shadowed] = YAML_EXTENSIONS.map((extension) => name + extension)
      .filter((entry) => this.listing(kind).has(entry))
      .map((entry) => join(this.folder, `${kind}_vars`, entry));
    if (chosen === undefined) return [];
    for (const file of shadowed)
      findings.warn({ file }, `Ansible does not read this, because ${chosen} exists.`, 'Merge the two.');
    const layers = filesUnder(chosen).map((file) =>
      findings.attempt(() => readVarsFile(file, scope, this.vault, findings)),
    );
    const read = layers.filter((layer) => layer !== undefined);
    if (read.length === layers.length) this.layers.set(scope, read);
    return read;
  }

  private listing(kind: string): Set<string> {
    let names = this.listings.get(kind);
    if (names === undefined) {
      const path = join(this.folder, `${kind}_vars`);
      this.listings.set(kind, (names = new Set(inspect(path)?.isDirectory() ? namesIn(path) : [])));
    }
    return names;
  }
}
