import { realpathSync } from 'node:fs';
import { dirname, extname, join, resolve } from 'node:path';
import { Refused } from '../../../cluster/problem.ts';
import type { Configuration } from '../configuration.ts';
import { expandHome, inspect, isProgram, namesIn } from '../files.ts';
import { parseYaml } from '../formats/yaml.ts';
import type { YamlDocument } from '../formats/yaml.ts';
import { refusal } from '../refusal.ts';
import type { Findings } from '../refusal.ts';
import { warnOfDuplicates, YAML_EXTENSIONS } from '../vars-files.ts';
import type { Vault } from '../vault.ts';
import type { Draft } from './draft.ts';
import { parseAddress } from './host-names.ts';
import { readIni } from './ini.ts';
import { readScript } from './script.ts';
import { readYamlInventory } from './yaml.ts';

const IGNORED = /^\.|^(host_vars|group_vars|vars_plugins)$|(~|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry))$/;

export interface Reading {
  directory: string;
  configuration: Configuration;
  draft: Draft;
  vault: Vault;
  findings: Findings;
}

function readFile(file: string, { draft, vault, findings }: Reading): void {
  const extension = extname(file);
  if (extension === '.toml')
    throw refusal({ file }, 'TOML inventories are not supported.', 'Convert it with ansible-inventory --list --yaml.');
  const content = vault.read(file);
  let document: YamlDocument | undefined;
  try {
    if (YAML_EXTENSIONS.includes(extension))
      document = parseYaml(content.text, { file, vault, secret: content.secret });
  } catch (error) {
    // Ansible falls back on INI whatever the name. If the file is plainly YAML, it is YAML's error that helps.
    if (!(error instanceof Refused) || /^(---|\{|[\w-]+:\s*$)/m.test(content.text)) throw error;
    if (extension !== '' && !/^\[[^\s\]]+\]/m.test(content.text)) throw error;
  }
  if (
    document?.root instanceof Map &&
    (extension !== '' || [...document.root.keys()].every((key) => !/[\s=]/.test(String(key))))
  ) {
    warnOfDuplicates(document, findings);
    readYamlInventory(document, document.root, draft, findings);
  } else if (
    document === undefined ||
    (document.root !== null && (extension === '' || !/^\s*- /m.test(content.text)))
  ) {
    readIni(file, content, draft, findings);
  } else if (document.root !== null) {
    throw refusal({ file, line: 1 }, 'A YAML inventory is a map of groups, not a list.', 'Start it with all:.');
  }
}

async function readPath(path: string, reading: Reading, within: string[]): Promise<void> {
  try {
    if (inspect(path)?.isDirectory()) {
      const real = realpathSync(path);
      if (within.includes(real))
        throw refusal({ file: path }, 'This link leads to a folder that holds it.', 'Remove it.');
      for (const name of namesIn(path)) {
        if (IGNORED.test(name)) continue;
        // Ansible would take the passwords that Kubespray keeps here for host names, and print them.
        if (name.endsWith('.creds')) continue;
        const ignoring = reading.configuration.ignoring(name);
        if (ignoring) {
          const message = `This is not read as an inventory, because of ${ignoring.name} in ${ignoring.origin.file}.`;
          if (!inspect(join(path, name))?.isDirectory())
            reading.findings.warn({ file: join(path, name) }, message, 'If it is one, name it with -i.');
          continue;
        }
        // Hooks are meant for hosts. Taken for inventory programs, they would run here.
        if (/^kubeadm\..+\.d$/.test(name)) continue;
        // Kubespray leaves kubectl and a kubeconfig here. Ansible runs the one, fails to read the other, and goes on.
        if (name === 'artifacts') {
          reading.findings.warn({ file: join(path, name) }, 'This is not read as an inventory.');
          continue;
        }
        await readPath(join(path, name), reading, [...within, real]);
      }
      return;
    }
    reading.draft.source = path;
    if (isProgram(path)) await readScript(path, reading.directory, reading.draft, reading.vault);
    else readFile(path, reading);
  } catch (error) {
    reading.findings.record(error);
  }
}

function readHostList(list: string, draft: Draft): void {
  draft.source = null;
  for (const entry of list.split(',').map((one) => one.trim())) {
    const { name, port } = parseAddress(entry) ?? { name: entry };
    if (name !== '' && !draft.hosts.has(name))
      draft.addHosts('ungrouped', { names: [name], port }, new Map(), { file: 'the list of hosts' });
  }
}

/** Reads one `-i` into the draft. Gives the folder that may hold its `group_vars` and `host_vars`. */
export async function readSource(source: string, reading: Reading): Promise<string | undefined> {
  const path = resolve(reading.directory, expandHome(source));
  if (source.includes(',') && (source.length > 255 || inspect(path) === undefined)) {
    readHostList(source, reading.draft);
    return undefined;
  }
  await readPath(path, reading, []);
  return inspect(path)?.isDirectory() ? path : dirname(path);
}
