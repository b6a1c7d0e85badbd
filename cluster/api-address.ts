import { hostOf } from './endpoints.ts';
import { reached, type Facts } from './facts.ts';
import type { Findings } from './planner/findings.ts';
import { heldAddress, KUBE_VIP_MANIFEST, kubeVipFiles } from './render/kube-vip.ts';
import { liveParts } from './shared-objects.ts';
import type { Spec } from './spec.ts';

/** Control planes change first, so nodes would lose the API before their turn came to be pointed elsewhere. */
export function checkApiAddressStays({ cluster, hosts }: Spec, facts: Facts, findings: Findings): void {
  const members = hosts.map((host) => ({ host, seen: reached(facts.hosts.get(host.name)) }));
  const holdings = members.map(({ host, seen }) => {
    const applied = seen?.files['kube-vip']?.[KUBE_VIP_MANIFEST]?.applied;
    const wanted = host.selected ? kubeVipFiles(cluster, host)[0]?.content : applied;
    return { before: applied && heldAddress(applied), after: wanted && heldAddress(wanted) };
  });
  const lost = holdings.find(({ before }) => before && !holdings.some(({ after }) => after === before))?.before;
  if (!lost) return;

  const entries = members.map(({ seen }) => seen?.hostsEntry.split(' ') ?? []);
  const names = [lost, ...entries.filter(([address]) => address === lost).map(([, name]) => name)];
  const parts = facts.cluster && liveParts(facts.cluster);
  const endpoints = [
    ...members.map(({ seen }) => seen?.kubeletEndpoint),
    parts?.['cluster-info'].endpoint,
    parts?.['kube-proxy-pods'].endpoint,
  ];
  if (!endpoints.some((one) => typeof one === 'string' && one !== '' && names.includes(hostOf(one)))) return;
  findings.refuse(
    `The cluster reaches the API at ${lost}, and kube-vip would no longer hold that address.`,
    "Leave kube-vip as it is, and first apply a loadbalancer_apiserver with another address, such as a control plane's.",
  );
}
