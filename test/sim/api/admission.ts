/** What the API server adds to an object, and the changes that it refuses. */
import { isObject, merge, same, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Kind } from './kinds.ts';
import { ApiError, type ApiObject } from './objects.ts';
import type { User } from './server.ts';

const holds = (type: string): JsonObject => ({ status: { conditions: [{ type, status: 'True' }] } });

/** Jobs and API services do not run here, and succeed at once. */
const DEFAULTS: Record<string, JsonObject> = {
  Node: { spec: {}, status: {} },
  Namespace: { status: { phase: 'Active' } },
  Pod: { status: { phase: 'Pending' } },
  Deployment: { spec: { replicas: 1 }, status: {} },
  StatefulSet: { spec: { replicas: 1 }, status: {} },
  DaemonSet: { spec: { updateStrategy: { type: 'RollingUpdate' } }, status: {} },
  PodDisruptionBudget: { status: {} },
  Service: { spec: { type: 'ClusterIP' } },
  CustomResourceDefinition: holds('Established'),
  APIService: holds('Available'),
  Job: holds('Complete'),
};

const IMMUTABLE: Record<string, string> = {
  ...{ Deployment: 'spec.selector', DaemonSet: 'spec.selector', StatefulSet: 'spec.selector', Job: 'spec.template' },
  ...{ Service: 'spec.clusterIP', RoleBinding: 'roleRef', ClusterRoleBinding: 'roleRef', StorageClass: 'provisioner' },
};

export function withEncodedData({ stringData, ...rest }: JsonObject): JsonObject {
  if (!isObject(stringData)) return rest;
  const entries = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  return merge(rest, { data: Object.fromEntries(entries) as JsonObject });
}

export function admit({ table }: Kind, given: ApiObject, old: ApiObject | undefined, user: User): ApiObject {
  const path = IMMUTABLE[table];
  const before = path && at(old, ...path.split('.'));
  if (before && !same(before, at(given, ...path.split('.')) ?? before))
    throw new ApiError(422, `${given.kind} "${given.metadata.name}" is invalid: ${path}: field is immutable`);
  const isRequest = table === 'CertificateSigningRequest' && !old;
  const signed: JsonObject = isRequest ? { spec: { username: user.name, groups: user.groups } } : {};
  return merge(DEFAULTS[table] ?? {}, withEncodedData(given), signed) as ApiObject;
}
