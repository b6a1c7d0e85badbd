/** The kinds that the API serves: its own, and those that definitions add. */
import { at } from '../../../cluster/settings.ts';
import { itemsAt, type ApiObject } from './objects.ts';

export interface Kind {
  kind: string;
  group: string;
  version: string;
  plural: string;
  namespaced: boolean;
  /** Names its objects' place in etcd. */
  table: string;
}

/** A star marks those that have no namespace. */
const GROUPS = {
  v1: '*Node *Namespace *PersistentVolume Pod ConfigMap Secret Service ServiceAccount Endpoints PersistentVolumeClaim LimitRange ResourceQuota',
  'apps/v1': 'Deployment DaemonSet StatefulSet',
  'batch/v1': 'Job CronJob',
  'policy/v1': 'PodDisruptionBudget',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'rbac.authorization.k8s.io/v1': '*ClusterRole *ClusterRoleBinding Role RoleBinding',
  'coordination.k8s.io/v1': 'Lease',
  'certificates.k8s.io/v1': '*CertificateSigningRequest',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'networking.k8s.io/v1': '*IngressClass Ingress NetworkPolicy',
  'storage.k8s.io/v1': '*StorageClass *CSIDriver',
  'scheduling.k8s.io/v1': '*PriorityClass',
  'node.k8s.io/v1': '*RuntimeClass',
  'apiextensions.k8s.io/v1': '*CustomResourceDefinition',
  'apiregistration.k8s.io/v1': '*APIService',
  'admissionregistration.k8s.io/v1':
    '*ValidatingWebhookConfiguration *MutatingWebhookConfiguration *ValidatingAdmissionPolicy *ValidatingAdmissionPolicyBinding',
};

export const groupOf = (apiVersion: string): string => apiVersion.replace(/\/?[^/]*$/, '');

export const apiVersionOf = ({ group, version }: Kind): string => (group ? `${group}/${version}` : version);

/** As messages name it. */
export const resourceOf = ({ plural, group }: Kind): string => (group ? `${plural}.${group}` : plural);

export const BUILT_IN = Object.entries(GROUPS).flatMap(([apiVersion, kinds]) =>
  kinds.split(' ').map((word): Kind => {
    const kind = word.replace('*', '');
    const plural = `${kind.toLowerCase()}s`.replace(/sss$/, 'sses').replace(/ys$/, 'ies').replace(/tss$/, 'ts');
    const [group, version] = [groupOf(apiVersion), apiVersion.replace(/.*\//, '')];
    return { kind, group, version, plural, namespaced: kind === word, table: kind };
  }),
);

export function definedBy(definition: ApiObject): Kind {
  const field = (...path: string[]): string => String(at(definition, 'spec', ...path));
  return {
    ...{ kind: field('names', 'kind'), plural: field('names', 'plural'), group: field('group') },
    version: String(itemsAt(definition, 'spec', 'versions').find(({ storage }) => storage)?.name),
    ...{ namespaced: field('scope') === 'Namespaced', table: definition.metadata.name },
  };
}

/** By any of kubectl's spellings: `Pod`, `pods`, `daemonsets.apps` or `DaemonSet.v1.apps`. */
export function kindAmong(kinds: Kind[], spelling: string): Kind | undefined {
  const [, name, group] = /^([^.]*)(?:\.v\d\w*)?(?:\.(.*))?$/.exec(spelling.toLowerCase()) ?? [];
  return kinds.find(
    (one) => (one.plural === name || one.kind.toLowerCase() === name) && (group === undefined || one.group === group),
  );
}
