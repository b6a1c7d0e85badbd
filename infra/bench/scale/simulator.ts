/** The process that plays the hosts, so that its time and memory are told apart from Keelson's. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeInventory } from '../../../test/sim/inventory.ts';
import { serveSsh } from '../../../test/sim/ssh.ts';
import { World } from '../../../test/sim/world.ts';

export interface Shape {
  controlPlanes: number;
  workers: number;
}

export type Request =
  /** Answers with the inventory of some blank hosts. */
  | { ask: 'cluster'; shape: Shape; folder: string }
  /** Answers with a fleet file. Its clusters are copies of the first one as it stands. */
  | { ask: 'fleet'; shape: Shape; folder: string; size: number; parallel: number }
  /** Answers with what has gone wrong in the simulator itself. */
  | { ask: 'faults' };

const AGENT = { app: 'network' };
/** As the makers' networks are. Under `routed` each host has a route to each other, and the job itself is quadratic. */
const NETWORK = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  metadata: { name: 'network', namespace: 'kube-system' },
  spec: {
    selector: { matchLabels: AGENT },
    template: {
      metadata: { labels: AGENT },
      spec: {
        hostNetwork: true,
        tolerations: [{ operator: 'Exists' }],
        containers: [{ name: 'agent', image: 'registry.example.com/network:1.0' }],
        volumes: [{ name: 'cni', hostPath: { path: '/etc/cni/net.d' } }],
      },
    },
  },
};
const VARS = {
  kube_network_plugin: 'custom_cni',
  kube_pods_subnet: '10.128.0.0/10',
  kube_service_addresses: '10.96.0.0/16',
  // Most inventories hold a secret, which each activity then has to open.
  containerd_registry_auth: [{ registry: 'registry.example.com', username: 'bench', password: 'simulated' }],
};

const worlds: World[] = [];

async function serve(world: World, shape: Shape, folder: string): Promise<string> {
  const named = (kind: string, length: number): string[] => Array.from({ length }, (_, n) => `${kind}-${n + 1}`);
  const [controlPlanes, workers] = [named('control', shape.controlPlanes), named('worker', shape.workers)];
  for (const name of [...controlPlanes, ...workers]) if (!world.find(name)) world.add(name);
  worlds.push(world);
  const { vars } = await serveSsh(world, folder);
  const manifest = join(folder, 'network.yml');
  writeFileSync(manifest, JSON.stringify(NETWORK));
  return writeInventory(world, folder, {
    controlPlanes,
    workers,
    vars: { ...VARS, ...vars, custom_cni_manifests: [manifest] },
  });
}

async function answer(request: Request): Promise<string> {
  if (request.ask === 'faults') return worlds.flatMap(({ faults }) => faults.map(String)).join('\n');
  if (request.ask === 'cluster') return serve(new World(), request.shape, request.folder);
  const { shape, folder, size, parallel } = request;
  const original = worlds[0]!;
  await original.idle();
  const snapshot = original.snapshot();
  const clusters = [];
  for (let n = 1; n <= size; n++) {
    const [name, world] = [`cluster-${n}`, new World()];
    world.restore(snapshot);
    clusters.push({ name, inventory: await serve(world, shape, join(folder, name)) });
  }
  const file = join(folder, 'fleet.yml');
  writeFileSync(file, JSON.stringify({ parallel, soak: 0, waves: [{ clusters }] }));
  return file;
}

process.on('message', (request: Request) => void answer(request).then((text) => process.send?.(text)));
process.on('disconnect', () => process.exit());
