import { haproxy } from '../../cluster/adoption/packages/haproxy.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { kubernetesVersions, sorted } from '../../cluster/planner/versions.ts';
import { versionOfTag } from '../../cluster/images.ts';
import { inheritanceFrom, type Running } from '../adoption/implied.ts';
import { VARIABLES } from '../variables/table.ts';

/** Adoption keeps these without being told. Written down, they would be noise, or hold back an upgrade. */
const UNSAID = ['coredns_image_tag', 'kube_log_level', 'ssl_ca_dirs', 'sysctl_file_path'];

/** What says most about a cluster. No flag of a program is among it, since any may hold a secret. */
export function variablesOf(running: Running): JsonObject {
  const found = Object.entries(inheritanceFrom(running, 'kubespray').variables).filter(
    ([name]) => !UNSAID.includes(name) && VARIABLES.get(name)?.sets === undefined,
  );
  const versions = [
    ...running.hosts.flatMap(({ seen }) => kubernetesVersions(seen)),
    ...running.live.nodes.map(({ kubelet }) => versionOfTag(kubelet)),
  ];
  const newest = sorted(versions).at(-1);
  return {
    ...(newest && { kube_version: newest }),
    ...Object.fromEntries(found),
    ...(running.hosts.some((host) => haproxy.recognise(host)) && { loadbalancer_apiserver_type: 'haproxy' }),
  };
}
