/** What only Kubespray's own files say of a cluster, in the inventory's terms. */
import type { Found } from '../../../cluster/adoption/found.ts';
import { balancerOn } from '../../../cluster/adoption/kubespray/balancer.ts';
import { variablesIn } from '../../../cluster/adoption/kubespray/etcd-settings.ts';
import type { Json } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Name } from '../../variables/table.ts';

type Implied = Partial<Record<Name, Json | undefined>>;

/** Each release of Kubespray has another image by default. */
function balancer(hosts: Found[]): Implied {
  const [found] = hosts.flatMap((host) => balancerOn(host) ?? []);
  if (found === undefined) return {};
  const { kind, container } = found;
  const [, repository, tag] = /^([^@]+):([^:/@]+(?:@.*)?)$/.exec(String(container.image)) ?? [];
  return {
    loadbalancer_apiserver_type: kind,
    loadbalancer_apiserver_healthcheck_port: at(container, 'livenessProbe', 'httpGet', 'port'),
    loadbalancer_apiserver_cpu_requests: at(container, 'resources', 'requests', 'cpu'),
    loadbalancer_apiserver_memory_requests: at(container, 'resources', 'requests', 'memory'),
    [`${kind}_image_repo`]: repository,
    [`${kind}_image_tag`]: tag,
  };
}

function etcd(hosts: Found[]): Implied {
  const member = hosts.find(({ seen, files }) => seen.activeUnits.includes('etcd') && files['/etc/etcd.env']);
  if (member === undefined) return {};
  return {
    etcd_data_dir: variablesIn(member.files['/etc/etcd.env'] ?? '').get('ETCD_DATA_DIR'),
    etcd_events_cluster_enabled: member.seen.activeUnits.includes('etcd-events'),
  };
}

export function impliedByKubespray(hosts: Found[]): Implied {
  return { ...balancer(hosts), ...etcd(hosts) };
}
