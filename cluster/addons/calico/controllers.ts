import { appended, container, environment, pod, without, type Edit } from '../patch.ts';
import type { CalicoInput } from './settings.ts';

export const CONTROLLERS = 'Deployment/calico-kube-controllers';

/** Without the maker's `loadbalancer`, which claims every Service of that type, those of MetalLB and kube-vip too. */
const ENABLED = { kdd: 'node', etcd: 'policy,namespace,serviceaccount,workloadendpoint,node' };

export function controllersEdits({ settings: { controllers, datastore } }: CalicoInput): Edit[] {
  if (!controllers) {
    const kinds = ['Deployment', 'PodDisruptionBudget', 'ServiceAccount', 'ClusterRole', 'ClusterRoleBinding'];
    return [without(...kinds.map((kind) => `${kind}/calico-kube-controllers`))];
  }
  return [
    pod(CONTROLLERS, { nodeSelector: () => controllers.nodeSelector, tolerations: appended(controllers.tolerations) }),
    container(CONTROLLERS, 'calico-kube-controllers', {
      env: environment({ ENABLED_CONTROLLERS: ENABLED[datastore], LOG_LEVEL: controllers.logLevel }),
      resources: controllers.resources,
    }),
  ];
}
