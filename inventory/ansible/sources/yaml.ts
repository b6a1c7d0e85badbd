import type { YamlDocument } from '../formats/yaml.ts';
import type { Origin } from '../inventory.ts';
import type { Key } from '../jinja/values.ts';
import { refusal } from '../refusal.ts';
import type { Findings } from '../refusal.ts';
import { layerOf } from '../vars-files.ts';
import { Secret } from '../written.ts';
import type { Written, WrittenMap } from '../written.ts';
import type { Draft } from './draft.ts';
import { expandHosts } from './host-names.ts';

function nameOf(key: Key, origin: Origin): string {
  if (typeof key === 'string' && key !== '') return key;
  throw refusal(origin, 'The name of a host or group must be text.', 'Put it in quotes.');
}

export function readYamlInventory(document: YamlDocument, root: WrittenMap, draft: Draft, findings: Findings): void {
  function each(map: WrittenMap, read: (key: Key, value: Written, origin: Origin) => void): void {
    for (const [key, value] of map) findings.attempt(() => read(key, value, document.originOf(map, key)));
  }

  function host(group: string, entry: string, body: Written, origin: Origin): void {
    const variables = body instanceof Map ? body : new Map();
    if (body !== variables && (Array.isArray(body) ? body.length > 0 : body)) {
      throw refusal(origin, `The host ${entry} must hold a map of variables, or nothing.`, 'Write them as key: value.');
    }
    draft.addHosts(group, expandHosts(entry, origin), layerOf(document, variables, `host ${entry}`), origin);
  }

  function section(group: string, kind: Key, given: Written, origin: Origin): void {
    if (kind !== 'hosts' && kind !== 'vars' && kind !== 'children') {
      return findings.warn(
        origin,
        `${kind} in the group ${group} is skipped.`,
        'Put it under hosts, vars or children.',
      );
    }
    const single = given instanceof Secret ? given.reveal() : given;
    const body = typeof single === 'string' ? new Map([[single, null]]) : single;
    if (body === null) return;
    if (!(body instanceof Map)) {
      throw refusal(
        origin,
        `${kind} of the group ${group} must be a map.`,
        'End each name with a colon, and put no dash before it.',
      );
    }
    if (kind === 'vars') {
      for (const [name, setting] of layerOf(document, body, `group ${group}`))
        draft.setGroupVariable(group, name, setting);
      return;
    }
    each(body, (key, value, inner) => {
      const at = body === given ? inner : origin;
      if (kind === 'hosts') return host(group, nameOf(key, at), value, at);
      readGroup(key, value, at);
      draft.addChild(group, nameOf(key, at), at);
    });
  }

  function readGroup(key: Key, body: Written, origin: Origin): void {
    const name = nameOf(key, origin);
    if (body !== null && !(body instanceof Map)) {
      return findings.warn(
        origin,
        `${name} is skipped, since it is not a group.`,
        'A group holds hosts, vars or children.',
      );
    }
    draft.addGroup(name, origin);
    if (body !== null) each(body, (kind, value, at) => section(name, kind, value, at));
  }

  if (root.get('plugin')) {
    throw refusal(
      document.originOf(root, 'plugin'),
      'Inventory plugins are not supported.',
      'Save their result with ansible-inventory --list --yaml, or call that from an executable inventory.',
    );
  }
  each(root, readGroup);
}
