import { same } from '../../cluster/json.ts';
import { DEFAULT_KUBERNETES, releaseFor, releaseProblems } from '../../cluster/releases.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import { OWN_PROGRAMS } from '../../cluster/systems/own-programs.ts';
import type { OwnPrograms } from '../../cluster/systems/settings.ts';
import type { Reader } from '../reader.ts';
import { sharedAmongHosts, type Scope } from '../scope.ts';
import { downloadsOf } from '../spec/downloads.ts';

type Asked = Required<OwnPrograms>;

function askedOf(scope: Scope): Asked {
  const { containerd, runc } = downloadsOf(scope);
  const version = scope.get('containerd_version');
  const problems = version ? releaseProblems({ ...releaseFor(DEFAULT_KUBERNETES), containerd: version }) : [];
  for (const problem of problems) scope.lacks('containerd_version', `containerd_version is ${version}.`, problem);
  return { versions: { containerd: version, runc: scope.get('runc_version') }, downloads: { containerd, runc } };
}

/**
 * Leaves in the cluster's spec the versions that all nodes agree on and the first node's downloads. Gives what each
 * node has beyond that, as one object for all that have the same.
 */
export function ownProgramsOf(
  reader: Reader,
  cluster: ClusterSpec,
  nodes: string[],
): Map<string, OwnPrograms | undefined> {
  const ask = sharedAmongHosts(reader, askedOf);
  const byNode = nodes.map((name) => [name, ask(name)] as const);
  const all = [...new Set(byNode.map(([, asked]) => asked))];
  const [first] = all;
  if (first === undefined || all.length === 1) return new Map();
  for (const program of OWN_PROGRAMS) {
    if (all.some(({ versions }) => versions[program] !== first.versions[program])) delete cluster.versions[program];
    cluster.downloads[program] = first.downloads[program] ?? cluster.downloads[program];
  }
  const beyond = <T>(own: Record<string, T>, common: Record<string, unknown>): Record<string, T> =>
    Object.fromEntries(
      Object.entries(own).filter(
        ([program, value]) => value !== undefined && !same(value as never, common[program] as never),
      ),
    );
  const owns = new Map(
    all.map((asked) => {
      const own = {
        versions: beyond(asked.versions, cluster.versions),
        downloads: beyond(asked.downloads, cluster.downloads),
      };
      return [asked, Object.keys({ ...own.versions, ...own.downloads }).length > 0 ? own : undefined];
    }),
  );
  return new Map(byNode.map(([name, asked]) => [name, owns.get(asked)]));
}
