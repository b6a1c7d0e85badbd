/** What a backup says about itself. Every later release must open what an earlier one wrote: see docs/backup.md. */
import { z } from 'zod';
import type { JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';

export const BACKUP_FORMAT = 1;

export const MANIFEST = 'manifest.json';
export const SNAPSHOT = 'snapshot.db';
/** The archive's folders for the cluster's keys, and for the CA of etcd as a service. */
export const PKI_FOLDER = 'pki/';
export const ETCD_PKI_FOLDER = 'etcd-pki/';

/** Those of a control plane's fixed settings that the data in etcd depends on. */
export const BINDING_SETTINGS = [
  'the pod ranges',
  'the service ranges',
  'the network plugin',
  'the DNS domain',
  'the address of cluster DNS',
  'the way etcd is deployed',
  'encryption at rest',
  "the size of a node's pod range",
];

const version = z.string().regex(/^\d+\.\d+\.\d+(-[\w.]+)?$/);

const schema = z.object({
  format: z.literal(BACKUP_FORMAT),
  clusterId: z.string().regex(/^[\w-]{1,64}$/),
  takenAt: z.iso.datetime(),
  release: z.object({ kubernetes: version, containerd: version, runc: version, cniPlugins: version, etcd: version }),
  fixed: z.record(z.string(), z.json()).transform((fixed) => fixed as JsonObject),
  etcd: z.object({ host: z.string(), revision: z.int().nonnegative() }),
  /** What `certs schedule` was told, which only the control planes remember. */
  renewalCalendar: z.string().optional(),
  /** The operation that held the cluster at the time. */
  during: z.string().optional(),
  /** In the archive's order, which ends with the snapshot. */
  files: z
    .array(z.object({ name: z.string(), bytes: z.int().nonnegative(), sha256: z.string().regex(/^[\da-f]{64}$/) }))
    .max(100)
    .refine((files) => files.findIndex(({ name }) => name === SNAPSHOT) === files.length - 1 && files.length > 0),
});

export type Manifest = z.output<typeof schema>;
export type ManifestFile = Manifest['files'][number];

/** Throws `Refused` for a later format, and any other error for damage. */
export function parseManifest(text: string): Manifest {
  const given = JSON.parse(text) as { format?: unknown } | null;
  if (Number(given?.format) > BACKUP_FORMAT) {
    throw new Refused(`The backup has format ${Number(given?.format)}, from a newer Keelson. Upgrade Keelson.`);
  }
  const { data, error } = schema.safeParse(given);
  if (data === undefined) throw new Error(`${MANIFEST} has no good value for "${error.issues[0]?.path.join('.')}"`);
  return data;
}

export function snapshotOf({ files }: Manifest): ManifestFile {
  return files.at(-1) as ManifestFile;
}
