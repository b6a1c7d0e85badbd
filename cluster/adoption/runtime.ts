/** What the inventory says of containerd, and what a host's file has beyond that. */
import type { JsonObject } from '../json.ts';
import type { NodeScope } from '../scope.ts';
import { at, leaves, only } from '../settings.ts';
import type { ContainerdSettings } from '../spec.ts';
import { beyond } from './baseline.ts';
import { endsIn, PAUSE_FIELDS, RUNTIME_CONFIG, runtimeConfig } from './components.ts';
import { readToml } from './left-files.ts';
import { isBlank, sameMeaning } from './meaning.ts';

/** As an inventory has them that says nothing. */
const SILENT: Omit<ContainerdSettings, 'rootDir' | 'stateDir' | 'snapshotter'> = {
  oomScore: 0,
  logLevel: 'info',
  metricsAddress: undefined,
  maxLogLineSize: 16384,
  defaultRuntime: 'runc',
  runtimes: [],
  mirrors: [],
  credentials: [],
  runtimeOptions: {},
  extraToml: undefined,
};

export function wantedTable(scope: NodeScope, exact = false): JsonObject {
  return readToml(RUNTIME_CONFIG, runtimeConfig(scope)?.content ?? '', exact);
}

/** The paths at which the file would be otherwise if the inventory said nothing. */
export function statedPaths(scope: NodeScope): string[][] {
  const { host } = scope;
  const { settings } = host;
  const containerd = { ...settings.containerd, ...SILENT };
  const silent = wantedTable({
    ...scope,
    host: { ...host, settings: { ...settings, containerd, runtime: undefined } },
  });
  const wanted = wantedTable(scope);
  const pause = leaves(wanted).filter((path) => scope.cluster.images.pause.tag && endsIn(path, PAUSE_FIELDS));
  return [...leaves(beyond(wanted, silent, () => false)), ...pause];
}

export function untruePaths(scope: NodeScope, live: JsonObject): string[][] {
  const wanted = wantedTable(scope);
  // containerd does not start with both the folder and mirrors in the file, which is how older setups name them.
  const hasInlineMirrors = leaves(live).some((path) => path.includes('mirrors') && path.includes('endpoint'));
  return statedPaths(scope).filter((path) => {
    const [value = null, found] = [at(wanted, ...path), at(live, ...path)];
    if (path.at(-1) === 'config_path') return !hasInlineMirrors;
    return !sameMeaning(path, value, found) && !(found === undefined && !value);
  });
}

export function unexplainedInRuntime(scope: NodeScope, live: JsonObject): JsonObject {
  const [wanted, stated] = [wantedTable(scope), only(live, untruePaths(scope, live))];
  // `containerd config default` spells out every blank.
  const isPlain = (path: string[]): boolean =>
    (isBlank(at(live, ...path)) && at(wanted, ...path) === undefined) ||
    endsIn(path, ['runc.runtime_type', 'registry.config_path']);
  return beyond(live, wanted, (path) => at(stated, ...path) !== undefined || isPlain(path));
}
