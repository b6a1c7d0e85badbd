/** Cluster DNS, as far as a host can tell that it answers. */
import { at } from '../../../cluster/settings.ts';
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';
import type { Endpoint } from '../process.ts';
import { isReady, isSelected, type ApiObject } from './objects.ts';
import { storeOf } from './observe.ts';

const ONE_ANSWER = '\x81\x80\0\x01\0\x01\0\0\0\0';

export function dialDns(from: Host, { address, port }: Endpoint): ((query: Bytes) => Bytes) | undefined {
  const store = storeOf(from.world, from.name);
  const service = store.all('Service').find((one) => at(one, 'spec', 'clusterIP') === address);
  const matchLabels = at(service, 'spec', 'selector');
  const serves = (pod: ApiObject): boolean =>
    matchLabels ? isSelected({ matchLabels }, pod.metadata.labels) : at(pod, 'status', 'podIP') === address;
  if (port !== 53 || !store.all('Pod').some((pod) => serves(pod) && isReady(pod))) return undefined;
  return (query) => `\0\x0c${query.slice(2, 4)}${ONE_ANSWER}`;
}
