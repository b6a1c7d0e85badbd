/** What must hold at every moment of an operation, and at its end. */
import { parseLease } from '../../activities/host/observe.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { etcdOf, hasQuorum, joinTokens, nodesCordoned, nodesDown, storeOf } from '../sim/api/observe.ts';
import { majorityOf, processOf, votersOf } from '../sim/etcd/cluster.ts';
import type { Host } from '../sim/host.ts';
import type { World } from '../sim/world.ts';
import type { Scenario } from './scenario.ts';

const TEMPORARY =
  /\/\.[^/]*keelson|\.(partial|part|new|parked\.yaml)$|^\/tmp\/|^\/run\/keelson[.-](attempt|fence$|verify$|\w{6}$)/;

function outOfService(world: World): string[] {
  return [...new Set([...nodesDown(world), ...nodesCordoned(world)])];
}

export function nodesInService(world: World): string[] {
  const out = outOfService(world);
  const nodes = storeOf(world).all('Node');
  return nodes.map(({ metadata }) => metadata.name).filter((name) => !out.includes(name));
}

/** A host may restart at the very moment that another member is stopped, so its own member counts as running. */
function keepsQuorum(world: World, restarted: Host | undefined): boolean {
  const voters = votersOf(etcdOf(world) ?? { members: [] });
  if (voters.length === 0 || hasQuorum(world)) return true;
  const excused = voters.filter(({ seat }) => seat !== undefined && seat.host === restarted?.name);
  const running = voters.filter((member) => excused.includes(member) || processOf(world, member));
  return excused.length > 0 && running.length >= majorityOf(voters);
}

/** Looks whenever a process or a script ends. `nodes` were in service before. The function gives what was seen. */
export function watch(
  world: World,
  { batch = 0, outage }: Scenario,
  nodes: string[],
  restarted: () => Host | undefined = () => undefined,
): () => string[] {
  const breaches = new Set<string>();
  let lastSeen = '';
  const stop = world.observe((change) => {
    if (change.kind !== 'ended') return;
    const etcd = etcdOf(world);
    const seen = [Date.now(), etcd?.keyspace.revision, etcd?.members.map(({ isLearner }) => isLearner)].join();
    if (change.process.program === 'bash' && seen === lastSeen) return;
    lastSeen = seen;
    if (outage === undefined && !keepsQuorum(world, restarted())) breaches.add('etcd lost its quorum.');
    const down = outOfService(world).filter((name) => nodes.includes(name) && name !== restarted()?.name);
    if (down.length > batch) breaches.add(`Down or cordoned at once: ${down.join(', ')}.`);
  });
  return () => (stop(), [...breaches]);
}

/** What no operation may leave behind, whether or not an undisturbed one does. */
export function leftovers(world: World): string[] {
  const onHosts = [...world.hosts.values()]
    .filter(({ on }) => on)
    .flatMap(({ name, disk }) => [
      ...(parseLease(disk.text(KEELSON.lease)).holder ? [`${name} has a lease.`] : []),
      ...[...disk.walk('/')]
        .filter(([path]) => TEMPORARY.test(path) || path.startsWith(`${KEELSON.owed}/`))
        .map(([path]) => `${name} has ${path}.`),
    ]);
  return [
    ...nodesCordoned(world).map((name) => `${name} is cordoned.`),
    ...joinTokens(world).map(() => 'A join token is left.'),
    ...onHosts,
  ];
}
