import type { JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import type { Addon, Input, ObjectRef } from '../addon.ts';
import { CRD, find } from '../objects.ts';
import { adding, edited, moved, namespace, object, patched } from '../patch.ts';
import { runningVersion } from '../running.ts';
import { bcrypt, isHashOf } from './bcrypt.ts';
import { SALT_SOURCE, saltedDigest } from './workload.ts';

export interface ArgoCdSettings {
  namespace: string;
  adminPassword?: string;
  /** Of the manifest, whatever the version. */
  digest?: string;
  /** Of the manifest, by version. */
  digests: Record<string, string>;
}

/** The manifest's digest, and the images that it names beside Argo CD's own. */
const RELEASES: Record<string, { digest: string; images: string[] }> = {
  '2.14.5': {
    digest: 'sha256:247ccda29c9faac4e0c8598680f5ebefff9911e957e3aeaf838eb4bbf455f2f4',
    images: ['ghcr.io/dexidp/dex:v2.41.1', 'docker.io/library/redis:7.0.15-alpine'],
  },
  '2.14.21': {
    digest: 'sha256:ee39d40847bbb36154ebcdf2f5c93e0a9001ab60131afb60dbe42981a069699e',
    images: ['ghcr.io/dexidp/dex:v2.41.1', 'docker.io/library/redis:7.2.11-alpine'],
  },
  '3.4.7': {
    digest: 'sha256:11016889371e4b1e3754b7ba2494b36ab1111338bd2362d499abe3ff2f63c906',
    images: ['ghcr.io/dexidp/dex:v2.45.0', 'public.ecr.aws/docker/library/redis:8.2.3-alpine'],
  },
  '3.5.1': {
    digest: 'sha256:795a3a972224da6a7f9d32c3e946445f062b60fb46028476715affeb688236e3',
    images: ['ghcr.io/dexidp/dex:v2.45.0', 'public.ecr.aws/docker/library/redis:8.2.3-alpine'],
  },
};

const CLUSTER_WIDE = [CRD, 'ClusterRole', 'ClusterRoleBinding', 'Namespace'];

function secretIn(namespace: string): ObjectRef {
  return { apiVersion: 'v1', kind: 'Secret', name: 'argocd-secret', namespace };
}

function serverIn(namespace: string): ObjectRef {
  return { apiVersion: 'apps/v1', kind: 'Deployment', name: 'argocd-server', namespace };
}

/** A live hash of the same password stays, whoever made it. */
function adminSecret({ settings, live }: Input<ArgoCdSettings>, password: string): JsonObject {
  const encoded = at(find(live, secretIn(settings.namespace)), 'data', 'admin.password');
  const current = Buffer.from(String(encoded ?? ''), 'base64').toString();
  const hash = isHashOf(password, current) ? current : bcrypt(password, saltedDigest(live, 'argocd'));
  return { data: { 'admin.password': Buffer.from(hash).toString('base64') } };
}

export const argoCd: Addon<ArgoCdSettings> = {
  title: 'Argo CD',
  phase: 'addons',
  defaultVersion: '3.5.1',
  images: ({ version }) => [`quay.io/argoproj/argocd:v${version}`, ...(RELEASES[version]?.images ?? [])],
  sources: ({ settings, version }) => [
    {
      url: `{raw}/argoproj/argo-cd/v${version}/manifests/install.yaml`,
      digest: settings.digest ?? settings.digests[version] ?? RELEASES[version]?.digest,
    },
  ],
  onRemoval: 'What Argo CD deployed keeps running, and its Applications stay.',
  reads: ({ settings }) => [
    serverIn(settings.namespace),
    ...(settings.adminPassword === undefined ? [] : [secretIn(settings.namespace), SALT_SOURCE]),
  ],
  running: runningVersion,
  objects: (input, upstream) => {
    const { namespace: home, adminPassword } = input.settings;
    return edited(
      upstream.map((one) =>
        CLUSTER_WIDE.includes(String(one.kind)) ? one : patched(one, { metadata: { namespace: home } }),
      ),
      // Only the bindings name the namespace, and a definition's schema must stay as it is.
      (objects) => objects.flatMap((one) => (one.kind === CRD ? [one] : moved('argocd', home)([one]))),
      adding(...namespace(home)),
      adminPassword !== undefined && object('Secret/argocd-secret', adminSecret(input, adminPassword)),
    );
  },
};
