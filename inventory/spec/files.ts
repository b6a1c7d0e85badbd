import { stringify } from 'yaml';
import type { Json, JsonObject } from '../../cluster/json.ts';
import { seal, sealsIn } from '../../cluster/sealed.ts';
import type { ComponentSettings, HostFile, HostVolume } from '../../cluster/spec.ts';

export const CONFIG_DIR = '/etc/kubernetes';

// kubeadm trims a patch before it reads it, which would cut the last newline off a block of text at its end.
const QUOTED = { blockQuote: false, doubleQuotedAsJSON: true } as const;

/** A sealed secret lands between double quotes, escaped for them, so nothing in it can change the document. */
export function yamlFile(path: string, document: Json): HostFile {
  const seals = sealsIn(JSON.stringify(document));
  const options = { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false, ...QUOTED } as const;
  if (seals.size === 0) return { path, mode: '0640', content: stringify(document, options) };
  let content = `${JSON.stringify(document, null, 2)}\n`;
  for (const [text, ref] of seals) content = content.replaceAll(text, seal({ ...ref, quoted: true }));
  return { path, mode: '0600', content, sensitive: true };
}

export function mount(name: string, path: string, pathType: 'File' | 'DirectoryOrCreate'): HostVolume {
  return { name, hostPath: path, mountPath: path, readOnly: true, pathType };
}

/** A file, the flag that names it, and the volume through which the pod sees it. */
export function configFile(flag: string, path: string, document: Json): ComponentSettings {
  return { flags: { [flag]: path }, files: [yamlFile(path, document)], volumes: [mount(flag, path, 'File')] };
}

export function webhookKubeconfig(cluster: JsonObject): JsonObject {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'webhook', cluster }],
    users: [{ name: 'api-server', user: {} }],
    contexts: [{ name: 'webhook', context: { cluster: 'webhook', user: 'api-server' } }],
    'current-context': 'webhook',
  };
}

/** Later parts win. A pod can have only one volume of a name, and one at a path. */
export function combine(...parts: (Partial<ComponentSettings> | false | undefined)[]): ComponentSettings {
  const given = parts.filter((part) => !!part);
  const volumes = given.flatMap((part) => part.volumes ?? []);
  return {
    flags: Object.fromEntries(given.flatMap((part) => Object.entries(part.flags ?? {}))),
    files: given.flatMap((part) => part.files ?? []),
    volumes: volumes.filter(
      (volume, index) =>
        !volumes.slice(index + 1).some(({ name, mountPath }) => name === volume.name || mountPath === volume.mountPath),
    ),
  };
}
