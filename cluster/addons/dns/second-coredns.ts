import { corednsTag } from '../../releases.ts';
import { corednsObjects, SECONDARY, withReplicas } from '../../render/coredns.ts';
import { at } from '../../settings.ts';
import type { Addon } from '../addon.ts';
import { refOf } from '../objects.ts';
import { imageName } from '../patch.ts';

export const secondCoredns: Addon<{ address: string }> = {
  title: 'The second CoreDNS',
  phase: 'dns',
  defaultVersion: '',
  images: ({ cluster, kubernetes }) => [imageName(cluster.images.coredns, corednsTag(kubernetes))],
  // The second name is Kubespray's. No other Service can have its address, so it stays.
  reads: () =>
    ['kube-dns', 'coredns'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Service',
      namespace: 'kube-system',
      name: `${name}${SECONDARY}`,
    })),
  check({ settings: { address }, live }) {
    const current = at(live[0], 'spec', 'clusterIP') ?? address;
    if (current === address) return [];
    const message = `The second CoreDNS has the address ${String(current)}, which cannot change to ${address}.`;
    return [{ severity: 'error', message, remedy: 'Apply dns_mode: coredns first, and then the new address.' }];
  },
  objects({ settings: { address }, cluster, kubernetes, nodeCount, live: [found] }) {
    const service = found && refOf(found).name;
    const objects = corednsObjects(cluster, kubernetes, nodeCount, { suffix: SECONDARY, address, service });
    return cluster.dns.autoscaled ? withReplicas(objects, null) : objects;
  },
};
