import type { Found } from '../../../../cluster/adoption/found.ts';
import { kubespray } from '../../../../cluster/adoption/kubespray/origin.ts';
import { Findings } from '../../../../cluster/planner/findings.ts';
import { describeProblem } from '../../../../cluster/problem.ts';
import type { Spec } from '../../../../cluster/spec.ts';
import { blankHost, hostIn, nodeScopeOf } from '../../facts.ts';

/** Marks the spec as one that was read from an adopted cluster. */
export function adopted(spec: Spec, remembered: object = {}): Spec {
  const origins = { kubespray: { tools: [], ...remembered } };
  spec.cluster.adopted = { builder: 'Kubespray', variables: {}, origins };
  // Keelson's own network is refused on such a cluster, which would hide any other verdict.
  spec.cluster.network = { ...spec.cluster.network, plugin: 'cni' };
  for (const host of spec.hosts) host.settings = { ...host.settings, adopted: { origins, execStart: {} } };
  return spec;
}

export function foundOn(spec: Spec, name: string, rest: Partial<Found>, activeUnits: string[] = []): Found {
  const seen = blankHost(hostIn(spec, name), { activeUnits, kubeletEndpoint: 'localhost:6443' });
  const units = { kubelet: '[Service]\nEnvironmentFile=-/etc/kubernetes/kubelet.env' };
  return { seen, programs: {}, commands: {}, units, files: {}, probes: {}, ...rest };
}

export function refusalsOf(spec: Spec, name: string, found: Found): string[] {
  const findings = new Findings();
  kubespray.check(nodeScopeOf(adopted(spec, kubespray.recognise(found)), name), found, findings);
  return findings.refusals.map(describeProblem);
}
