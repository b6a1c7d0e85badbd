import { parseDocument } from 'yaml';
import { z } from 'zod';
import { isObject, type JsonObject } from '../../cluster/json.ts';
import * as is from './kinds.ts';

export const namespace = is.matching(
  'a name of up to 63 lower-case letters, digits and -',
  /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/,
);
export const fileName = is.matching('a file name', /^[\w.-]+$/);
export const reclaimPolicy = is.oneOf('Delete', 'Retain');

export const imageDigest = is.parsedBy('a SHA-256 digest', (text) => {
  const hex = /^(?:sha256:)?([\da-f]{64})$/.exec(text)?.[1];
  return hex && `sha256:${hex}`;
});

export const annotations = is.mapOf(
  is.word,
  is.opaque('text', z.union([z.string(), z.number(), z.boolean()]).transform(String)),
);

export const tolerations = is.listOf(
  is.record({
    key: is.lineOrEmpty.schema.optional(),
    operator: is.oneOf('Exists', 'Equal').schema.optional(),
    value: is.lineOrEmpty.schema.optional(),
    effect: z.enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
    tolerationSeconds: is.count.schema.optional(),
  }),
) as is.Kind<JsonObject[]>;

const amounts = is.mapOf(is.word, is.quantity).schema.optional();
export const resources = is.record({ limits: amounts, requests: amounts }) as is.Kind<JsonObject>;

export const affinity = is.record({
  nodeAffinity: is.object.schema.optional(),
  podAffinity: is.object.schema.optional(),
  podAntiAffinity: is.object.schema.optional(),
}) as is.Kind<JsonObject>;

/** Kubespray takes the provisioner's own spelling of these keys too. */
function inSnakeCase(value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), inner]),
  );
}

/** Ansible reads text that looks like a Python map as that map. */
function fromText(value: unknown): unknown {
  if (typeof value !== 'string' || !value.trim().startsWith('{')) return value;
  const document = parseDocument(value);
  return document.errors.length > 0 ? value : document.toJS();
}

const volumeClass = is.opaque(
  'a map with host_dir',
  z.preprocess(
    inSnakeCase,
    z.strictObject({
      host_dir: is.path.schema,
      mount_dir: is.path.schema.optional(),
      volume_mode: is.oneOf('Filesystem', 'Block').schema.optional(),
      access_mode: is.oneOf('ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany', 'ReadOnlyMany').schema.optional(),
      fs_type: is.word.schema.optional(),
      name_pattern: is.line.schema.optional(),
      block_cleaner_command: z.array(is.line.schema).min(1).optional(),
      selector: z.array(is.object.schema).optional(),
      reclaim_policy: reclaimPolicy.schema.optional(),
    }),
  ),
);

export type VolumeClass = z.output<typeof volumeClass.schema>;

export const volumeClasses = is.opaque(
  'a map from the names of classes to their host_dir, mount_dir and options',
  z.preprocess(fromText, is.mapOf(is.objectName, volumeClass).schema),
);

export const volumeClassList = is.listOf(is.record({ key: is.objectName.schema, value: volumeClass.schema }));
