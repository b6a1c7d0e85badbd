/** From the release's manifest and not its chart, since Helm would not take over what Kubespray applied. */
import { createHash } from 'node:crypto';
import semver from 'semver';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import type { Addon, Input } from '../addon.ts';
import { refOf, WEBHOOKS } from '../objects.ts';
import {
  adding,
  appended,
  container,
  edited,
  environment,
  flags,
  moved,
  object,
  patched,
  pinnedName,
  pod,
  type Edit,
  type PinnedImage,
} from '../patch.ts';
import { runningVersion } from '../running.ts';
import type { Placement } from './pods.ts';
import { installable } from './running.ts';

export interface CertManagerSettings extends Placement {
  namespace: string;
  leaderElectionNamespace: string;
  images: Record<'controller' | 'cainjector' | 'webhook' | 'acmesolver', PinnedImage>;
  affinity?: JsonObject;
  /** `HTTP_PROXY` and its relatives. */
  proxy: Record<string, string | undefined>;
  /** These are for the controller alone. */
  dnsPolicy: string;
  dnsConfig?: JsonObject;
  extraArgs: string[];
  trustedCa?: string;
}

const CONTROLLER = 'Deployment/cert-manager';
const OLDEST_MAINTAINED = '1.20';

const DIGESTS: Record<string, string> = {
  '1.21.1': 'sha256:5f6a499b8c1857d57f560f536e0dcc830914b45c420899fe7ad0692c8624e408',
};

function deployments({ settings, version }: Input<CertManagerSettings>): Edit[] {
  const { nodeSelector, tolerations, affinity, images, proxy } = settings;
  return (['controller', 'cainjector', 'webhook'] as const).flatMap((part) => {
    const id = part === 'controller' ? CONTROLLER : `${CONTROLLER}-${part}`;
    return [
      pod(id, { nodeSelector, tolerations: appended(tolerations), affinity }),
      container(id, `cert-manager-${part}`, {
        image: pinnedName(images[part], `v${version}`),
        env: environment(proxy),
        args: flags({
          'leader-election-namespace': part === 'webhook' ? undefined : settings.leaderElectionNamespace,
          'acme-http01-solver-image': part === 'controller' ? pinnedName(images.acmesolver, `v${version}`) : undefined,
        }),
      }),
    ];
  });
}

function trusting(certificates: string, namespace: string): Edit[] {
  const [name, file] = ['ca-internal-truststore', 'internal-ca.pem'];
  // A file that is mounted by its subPath never changes in a running pod.
  const annotations = { 'keelson.io/trusted-ca': createHash('sha256').update(certificates).digest('hex') };
  return [
    adding({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data: { [file]: certificates } }),
    object(CONTROLLER, { spec: { template: { metadata: { annotations } } } }),
    pod(CONTROLLER, { volumes: [{ name, configMap: { name } }] }),
    container(CONTROLLER, 'cert-manager-controller', {
      volumeMounts: [{ name, mountPath: `/etc/ssl/certs/${file}`, subPath: file }],
    }),
  ];
}

function electingIn(namespace: string): Edit {
  return (objects) =>
    objects.map((one) =>
      refOf(one).name.endsWith(':leaderelection') ? patched(one, { metadata: { namespace } }) : one,
    );
}

function upkeep(version: string, running: string | undefined): Problem[] {
  const problems: Problem[] = [];
  if (semver.lt(version, `${OLDEST_MAINTAINED}.0-0`)) {
    const message = `cert-manager ${version} no longer gets security fixes.`;
    problems.push({
      severity: 'warning',
      message,
      remedy: `Raise cert_manager_version to ${OLDEST_MAINTAINED} or later.`,
    });
  }
  if (running !== undefined && semver.minor(version) > semver.minor(running) + 1) {
    const message = `cert-manager goes from ${running} to ${version}, and its makers advise one minor version at a time.`;
    problems.push({ severity: 'warning', message, remedy: 'Read the upgrade notes of each one on the way.' });
  }
  return problems;
}

export const certManager: Addon<CertManagerSettings> = {
  title: 'cert-manager',
  phase: 'addons',
  defaultVersion: '1.21.1',
  onRemoval: 'Its certificates stay, and are no longer renewed.',
  images: ({ settings, version }) => Object.values(settings.images).map((image) => pinnedName(image, `v${version}`)),
  sources: ({ version }) => [
    {
      url: `{github}/cert-manager/cert-manager/releases/download/v${installable(version, 'cert_manager_version')}/cert-manager.yaml`,
      digest: DIGESTS[version],
    },
  ],
  reads: ({ settings: { namespace } }) => [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'cert-manager', namespace },
  ],
  running: runningVersion,
  check: ({ version, live }) => upkeep(version, runningVersion(live)),
  objects(input, upstream) {
    const { namespace, dnsPolicy, dnsConfig, extraArgs, trustedCa, leaderElectionNamespace } = input.settings;
    const annotations = { 'cert-manager.io/inject-ca-from-secret': `${namespace}/cert-manager-webhook-ca` };
    return edited(
      upstream,
      moved('cert-manager', namespace),
      electingIn(leaderElectionNamespace),
      ...WEBHOOKS.map((kind) => object(`${kind}/cert-manager-webhook`, { metadata: { annotations } })),
      ...deployments(input),
      pod(CONTROLLER, { dnsPolicy, dnsConfig }),
      container(CONTROLLER, 'cert-manager-controller', { args: appended(extraArgs) }),
      ...(trustedCa === undefined ? [] : trusting(trustedCa, namespace)),
    );
  },
};
