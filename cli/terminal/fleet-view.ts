import type { FleetReport } from '../../cluster/fleet/health.ts';
import { coloured, oneLine, table, type Line } from './text.ts';

type Entry = FleetReport['clusters'][number];

function cells(entry: Entry): string[] {
  if ('error' in entry) return [entry.name, entry.wave, '?', '?', '?', entry.error];
  const { name, wave, versions, nodes, etcd, troubles, inFlight } = entry;
  const state = [troubles.join(' ') || 'Healthy.', inFlight && `In flight: ${inFlight.operation}.`];
  const counts = [`${nodes.ready}/${nodes.all}`, `${etcd.healthy}/${etcd.all}`];
  return [name, wave, versions.join(', ') || '?', ...counts, state.filter(Boolean).join(' ')];
}

export function fleetLines({ clusters }: FleetReport): Line[] {
  const rows = clusters.map((entry) => cells(entry).map(oneLine));
  const [heading = '', ...lines] = table([['CLUSTER', 'WAVE', 'VERSION', 'READY', 'ETCD', 'STATE'], ...rows]);
  const troubled = clusters.map((entry) => 'error' in entry || entry.troubles.length > 0);
  return [heading, ...lines.map((line, index) => (troubled[index] ? coloured('red', line) : line))];
}
