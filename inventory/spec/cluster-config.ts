import { z } from 'zod';
import { isObject, type JsonObject } from '../../cluster/json.ts';
import type { Flags } from '../../cluster/spec.ts';
import { show } from '../reader.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';
import { flags, volumes } from '../variables/control-plane.ts';
import * as is from '../variables/kinds.ts';
import { withoutHeader } from './passed.ts';

/** kubeadm's v1beta3 has a map, and v1beta4 a list in which a name can repeat. */
const extraArgs = is.opaque<Flags>(
  'a map of flags, or a list of name and value',
  z.union([
    z.array(z.strictObject({ name: is.flagName.schema, value: is.lineOrEmpty.schema })).transform((args) => {
      const byName = new Map<string, string | string[]>();
      for (const { name, value } of args)
        byName.set(name, byName.has(name) ? [byName.get(name) ?? [], value].flat() : value);
      return Object.fromEntries(byName);
    }),
    flags.schema,
  ]),
);

/** The fields of `cluster_config` that the spec has a place of its own for. */
const LIFTED = {
  clusterName: is.matching('a name', /^\w[\w.-]*$/),
  kubernetesVersion: is.version,
  controlPlaneEndpoint: is.endpoint,
  certificatesDir: is.path,
  imageRepository: is.imageName,
  'networking.podSubnet': is.listOf(is.range),
  'networking.serviceSubnet': is.listOf(is.range),
  'networking.dnsDomain': is.hostName,
  'dns.imageRepository': is.imageName,
  'dns.imageTag': is.imageTag,
  'dns.disabled': is.boolean,
  'proxy.disabled': is.boolean,
  'apiServer.certSANs': is.listOf(is.certificateName),
  'apiServer.extraArgs': extraArgs,
  'apiServer.extraVolumes': volumes,
  'controllerManager.extraArgs': extraArgs,
  'controllerManager.extraVolumes': volumes,
  'scheduler.extraArgs': extraArgs,
  'scheduler.extraVolumes': volumes,
  'etcd.local.extraArgs': extraArgs,
  'etcd.local.dataDir': is.path,
  'etcd.local.imageRepository': is.imageName,
  'etcd.local.imageTag': is.imageTag,
};

type Lifted<Field extends keyof typeof LIFTED> = (typeof LIFTED)[Field] extends is.Kind<infer T> ? T : never;

export function lifted<Field extends keyof typeof LIFTED>(scope: Scope, field: Field): Lifted<Field> | undefined {
  const { schema, expects, opaque } = LIFTED[field] as is.Kind<unknown>;
  const sealed = at(scope.get('cluster_config'), field.split('.'));
  if (sealed === undefined || sealed === null || sealed === '') return undefined;
  const clear = at(scope.peek('cluster_config'), field.split('.'));
  const parsed = schema.safeParse(clear);
  if (!parsed.success) {
    scope.refuse('cluster_config', `cluster_config.${field} is ${show(sealed)}.`, `Make it ${expects}.`);
    return undefined;
  }
  if (!opaque) return parsed.data as Lifted<Field>;
  const named =
    Array.isArray(sealed) && Array.isArray(clear)
      ? sealed.map((arg, index) => ({ ...(arg as JsonObject), name: at(clear, [index, 'name']) }))
      : sealed;
  return schema.parse(named) as Lifted<Field>;
}

/** The rest of v1beta4's fields. kubeadm would pass over any other, with a warning that nobody sees. */
const PASSED_ON = `encryptionAlgorithm certificateValidityPeriod caCertificateValidityPeriod featureGates
  apiServer.extraEnvs controllerManager.extraEnvs scheduler.extraEnvs etcd.external
  etcd.local.extraEnvs etcd.local.serverCertSANs etcd.local.peerCertSANs`.split(/\s+/);

/** Fields of kubeadm's older formats, which inventories still carry. */
const OUTDATED = ['dns.type', 'apiServer.timeoutForControlPlane', 'useHyperKubeImage'];

function isPassedOn(scope: Scope, field: string): boolean {
  if (PASSED_ON.includes(field)) return true;
  const name = `cluster_config.${show(field).slice(1, -1)}`;
  if (OUTDATED.includes(field)) {
    scope.report('warning', 'cluster_config', `${name} has no effect: kubeadm has dropped it.`, 'Remove it.');
  } else {
    const message = `${name} is not a field of kubeadm's ClusterConfiguration, or not of the right type.`;
    scope.refuse('cluster_config', message, 'Correct it, or remove it.');
  }
  return false;
}

/** What is left of `cluster_config` for kubeadm. */
export function unlifted(scope: Scope): JsonObject {
  const rest = (fields: JsonObject, prefix: string): JsonObject =>
    Object.fromEntries(
      Object.entries(fields).flatMap(([key, value]) => {
        if (Object.hasOwn(LIFTED, prefix + key) || value === null) return [];
        const holdsLifted = Object.keys(LIFTED).some((field) => field.startsWith(`${prefix}${key}.`));
        if (!holdsLifted || !isObject(value)) return isPassedOn(scope, prefix + key) ? [[key, value]] : [];
        const left = rest(value, `${prefix}${key}.`);
        return Object.keys(left).length > 0 ? [[key, left]] : [];
      }),
    );
  return rest(withoutHeader(scope.get('cluster_config')), '');
}
