/**
 * Keelson thinks in kubeadm's v1beta4. Before 1.31 kubeadm knows only v1beta3, so its documents are translated as they
 * are read and written.
 */
import semver from 'semver';
import { isObject, type Json, type JsonObject } from './json.ts';
import { Refused } from './problem.ts';
import { at } from './settings.ts';

export const V1BETA3 = 'kubeadm.k8s.io/v1beta3';
export const V1BETA4 = 'kubeadm.k8s.io/v1beta4';

const COMPONENTS = ['apiServer', 'controllerManager', 'scheduler', 'etcd.local'];

/** Maps in v1beta3, and lists in v1beta4. */
const FLAG_FIELDS = [...COMPONENTS.map((component) => `${component}.extraArgs`), 'nodeRegistration.kubeletExtraArgs'];

/** What people can ask of v1beta4 alone. */
const NEW_SETTINGS = [
  ...COMPONENTS.map((component) => `${component}.extraEnvs`),
  ...['encryptionAlgorithm', 'certificateValidityPeriod', 'caCertificateValidityPeriod'],
  ...['timeouts', 'dryRun', 'nodeRegistration.imagePullSerial'],
];

/** Keelson runs no phase of kubeadm's that these would turn off. */
const ADDON_SWITCHES = ['dns.disabled', 'proxy'];

const DROPPED_IN_V1BETA4 = ['apiServer.timeoutForControlPlane', 'discovery.timeout'];

export function needsV1beta3(kubernetes: string): boolean {
  return semver.lt(kubernetes, '1.31.0-0');
}

/** A field for which `change` gives nothing is left out. */
function rewrite(
  document: JsonObject,
  change: (field: string, value: Json) => Json | undefined,
  above = '',
): JsonObject {
  return Object.fromEntries(
    Object.entries(document).flatMap(([key, value]) => {
      const changed = change(above + key, value);
      if (changed === undefined) return [];
      return [[key, isObject(changed) ? rewrite(changed, change, `${above}${key}.`) : changed]];
    }),
  );
}

function flagMap(field: string, list: Json[]): JsonObject {
  const flags = new Map<string, Json>();
  for (const { name, value = '' } of list.filter(isObject)) {
    if (flags.has(String(name))) {
      throw new Refused(
        `Before Kubernetes 1.31 kubeadm takes a flag only once, and ${field} repeats ${String(name)}. Give it one value until the cluster is upgraded.`,
      );
    }
    flags.set(String(name), value);
  }
  return Object.fromEntries(flags);
}

/** Any other document stays as it is. */
export function asV1beta4(document: JsonObject): JsonObject {
  if (document.apiVersion !== V1BETA3) return document;
  return rewrite({ ...document, apiVersion: V1BETA4 }, (field, value) => {
    if (DROPPED_IN_V1BETA4.includes(field)) return undefined;
    if (!FLAG_FIELDS.includes(field) || !isObject(value)) return value;
    return Object.entries(value).map(([name, one]) => ({ name, value: String(one ?? '') }));
  });
}

/** The document as that release's kubeadm reads it. */
export function forKubeadm(document: JsonObject, kubernetes: string): JsonObject {
  if (document.apiVersion !== V1BETA4 || !needsV1beta3(kubernetes)) return document;
  return rewrite({ ...document, apiVersion: V1BETA3 }, (field, value) => {
    if (NEW_SETTINGS.includes(field) || ADDON_SWITCHES.includes(field)) return undefined;
    return FLAG_FIELDS.includes(field) && Array.isArray(value) ? flagMap(field, value) : value;
  });
}

/** The fields of a document that a kubeadm before 1.31 cannot be told. */
export function lostInV1beta3(document: JsonObject): string[] {
  return NEW_SETTINGS.filter((field) => at(document, ...field.split('.')) !== undefined);
}
