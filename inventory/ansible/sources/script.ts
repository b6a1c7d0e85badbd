import { isObject } from '../../../cluster/json.ts';
import type { Json, JsonObject } from '../../../cluster/json.ts';
import { admitProgram } from '../../confinement/policy.ts';
import { decode, output } from '../files.ts';
import { UNSAFE_KEY } from '../formats/json.ts';
import { refusal } from '../refusal.ts';
import { jsonLayer } from '../vars-files.ts';
import type { Vault } from '../vault.ts';
import type { Draft } from './draft.ts';

/** Reads an executable inventory: `--list`, and then `--host NAME` if that gave no `_meta`. */
export async function readScript(file: string, directory: string, draft: Draft, vault: Vault): Promise<void> {
  const origin = { file };
  admitProgram(file);

  function object(value: Json | undefined, what: string): JsonObject {
    if (isObject(value)) return value;
    throw refusal(origin, `${what} is not a JSON object.`, 'Run the program with --list to see what it prints.');
  }

  function names(value: Json | undefined, what: string): string[] {
    const list = Array.isArray(value) ? value.map((item) => (isObject(item) ? item[UNSAFE_KEY] : item)) : [value];
    if (value === undefined) return [];
    if (Array.isArray(value) && list.every((item) => typeof item === 'string')) return list;
    throw refusal(origin, `${what} is not a list of names.`, 'Run the program with --list to see what it prints.');
  }

  async function ask(...args: string[]): Promise<JsonObject> {
    const text = decode(await output(file, args, directory), file);
    let answer: Json;
    try {
      answer = args[0] === '--host' && text.trim() === '' ? {} : (JSON.parse(text) as Json);
    } catch {
      answer = null;
    }
    return object(answer, `The answer to ${args.join(' ')}`);
  }

  const { _meta: meta, ...groups } = await ask('--list');
  const hosts = new Map<string, string>();
  for (const [name, given] of Object.entries(groups)) {
    let group = isObject(given) ? given : { hosts: given };
    if (!['hosts', 'vars', 'children'].some((key) => key in group)) group = { hosts: [name], vars: group };
    const members = names(group.hosts, `${name}.hosts`);
    draft.addHosts(name, { names: members }, new Map(), origin);
    for (const host of members) hosts.set(host, name);
    for (const [variable, setting] of jsonLayer(
      object(group.vars ?? {}, `${name}.vars`),
      origin,
      `group ${name}`,
      vault,
    )) {
      draft.setGroupVariable(name, variable, setting);
    }
    for (const child of names(group.children, `${name}.children`)) draft.addChild(name, child, origin);
  }
  const known =
    meta === undefined ? undefined : new Map(Object.entries(object(object(meta, '_meta').hostvars, '_meta.hostvars')));
  for (const [host, group] of hosts) {
    const variables = known ? object(known.get(host) ?? {}, `_meta.hostvars of ${host}`) : await ask('--host', host);
    draft.addHosts(group, { names: [host] }, jsonLayer(variables, origin, `host ${host}`, vault), origin);
  }
}
