import type { Source } from '../../../cluster/addons/addon.ts';
import type { AddonSpec } from '../../../cluster/addons/table.ts';
import { isObject, type Json } from '../../../cluster/json.ts';
import { seal } from '../../../cluster/sealed.ts';
import type { Scope } from '../../scope.ts';
import type { ValueOf } from '../../variables/table.ts';
import { turnOn } from '../turn-on.ts';
import { chartOf } from './chart.ts';
import { isUrl, manifestAt } from './files.ts';

type Entry = ValueOf<'keelson_addons'>[number];

const OF_CHARTS = ['release', 'repository', 'version', 'values', 'checksum', 'username', 'password'] as const;

function manifestsOf(scope: Scope, entry: Entry, clear: Entry): Source[] {
  return clear.manifests.flatMap(({ url, checksum }, index) => {
    if (isUrl(url)) return [{ url: entry.manifests[index]?.url ?? '', digest: checksum }];
    const sources = manifestAt(scope, 'keelson_addons', url, url.endsWith('.j2'));
    return sources.map((source) => ({ ...source, digest: checksum ?? source.digest }));
  });
}

function checkParts(scope: Scope, entry: Entry): void {
  const { name, chart, manifests, objects } = entry;
  if (chart !== undefined) return;
  const stray = OF_CHARTS.find((key) => entry[key] !== undefined);
  if (stray) scope.refuse('keelson_addons', `The add-on ${name} has ${stray}, and no chart.`, 'Name its chart.');
  else if (manifests.length + objects.length === 0)
    scope.refuse('keelson_addons', `The add-on ${name} is empty.`, 'Give it a chart, manifests or objects.');
}

function addonOf(scope: Scope, entry: Entry, clear: Entry): AddonSpec[] {
  const { name, version } = clear;
  const { repository, values = {}, username, password } = entry;
  checkParts(scope, clear);
  const given = { release: clear.release ?? name, namespace: clear.namespace, digest: clear.checksum };
  const chart =
    clear.chart === undefined
      ? undefined
      : chartOf(
          scope,
          'keelson_addons',
          { ...given, chart: entry.chart ?? '', repository, version, values, username, password },
          { chart: clear.chart, repository: clear.repository },
        );
  const manifests = manifestsOf(scope, entry, clear);
  const settings = { namespace: clear.namespace, manifests, objects: entry.objects, chart };
  return turnOn('listed', version ?? '', settings, { name });
}

/** Only its kind tells that an object's `data` is secret. */
function withSealedData(scope: Scope, entry: Entry, index: number): Entry {
  const owner = { host: scope.hostFor('keelson_addons'), variable: 'keelson_addons' };
  const objects = entry.objects.map((object, position) => {
    if (object.kind !== 'Secret' || !isObject(object.data)) return object;
    const sealed = Object.entries(object.data).map(([key, value]): [string, Json] => {
      const isClear = typeof value === 'string' && !value.startsWith('<sealed:');
      return [key, isClear ? seal({ ...owner, path: [index, 'objects', position, 'data', key] }) : value];
    });
    return { ...object, data: Object.fromEntries(sealed) };
  });
  return { ...entry, objects };
}

/** `others` are the add-ons that other variables turn on. */
export function listedAddonsOf(scope: Scope, others: AddonSpec[]): AddonSpec[] {
  const taken = new Set(others.map(({ name }) => name));
  return scope.peek('keelson_addons').flatMap((clear, index) => {
    if (!clear.enabled) return [];
    if (taken.has(clear.name)) {
      scope.refuse('keelson_addons', `Two add-ons are named ${clear.name}.`, 'Rename one, or turn one off.');
      return [];
    }
    taken.add(clear.name);
    return addonOf(scope, withSealedData(scope, scope.get('keelson_addons')[index] ?? clear, index), clear);
  });
}
