import { TOOL_NAMES } from '../../addons/tools.ts';
import { KUBERNETES } from '../../layout.ts';
import { MANAGED_NOTICE } from '../../render/unit.ts';
import { sh } from '../../shell.ts';
import type { Found } from '../found.ts';
import type { Origin } from '../origin.ts';
import { BALANCER_FILES, balancersOn, checkBalancer, revisedBalancer, untrueOfBalancer } from './balancer.ts';
import { clearScript } from './clear.ts';
import { revisedSettings } from './etcd-settings.ts';
import { checkEtcd, ETCD_FILES, ETCD_PROBE, etcdAdditions, memberNameOn } from './etcd.ts';
import type { KubesprayHost } from './remembered.ts';

const KUBELET_ENV = `${KUBERNETES.root}/kubelet.env`;

function recognise(found: Found): KubesprayHost | undefined {
  const etcd = found.files['/etc/etcd.env'] ?? '';
  const isMember = /^ETCD_CERT_FILE=.*\/member-/m.test(etcd) && !etcd.startsWith(MANAGED_NOTICE);
  if (!isMember && !found.units.kubelet?.includes(KUBELET_ENV)) return undefined;
  const [etcdMember, [balancer]] = [memberNameOn(found), balancersOn(found)];
  const lines = found.probes.kubespray?.split('\n') ?? [];
  return {
    ...(isMember && etcdMember && { etcdMember }),
    ...(balancer && { balancer }),
    tools: TOOL_NAMES.filter((name) => lines.includes(`tool ${name}`)),
  };
}

export const kubespray: Origin = {
  name: 'kubespray',
  builder: 'Kubespray',
  files: [...ETCD_FILES, ...BALANCER_FILES],
  // The tools' module imports this one, by way of the components, and may not have loaded yet.
  get probe() {
    return sh`${ETCD_PROBE}
for tool in ${TOOL_NAMES}; do PATH=$PATH:/opt/bin command -v "$tool" >/dev/null && echo "tool $tool"; done`;
  },
  recognise,
  check(scope, found, findings) {
    checkEtcd(scope, found, findings);
    checkBalancer(scope, found, findings);
  },
  additions: etcdAdditions,
  // Kubespray's units stay, with whatever people have added to them.
  reshape: (component) =>
    component.name === 'etcd'
      ? { ...component, files: component.files.filter(({ path }) => ETCD_FILES.includes(path)) }
      : component,
  untrue: untrueOfBalancer,
  merge: (wanted, applied, live) =>
    ETCD_FILES.includes(wanted.path)
      ? revisedSettings(wanted.content, applied, live, wanted.path.includes('events'))
      : revisedBalancer(wanted, applied, live),
  clear: clearScript,
};
