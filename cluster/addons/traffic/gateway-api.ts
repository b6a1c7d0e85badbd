import semver from 'semver';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Addon, Input } from '../addon.ts';
import { CRD, find } from '../objects.ts';
import { versionInTag } from './running.ts';

export type Channel = 'standard' | 'experimental';

export interface GatewayApiSettings {
  channel: Channel;
  /** The inventory's, by version. */
  digests: Record<string, string | undefined>;
}

const GROUP = 'gateway.networking.k8s.io';
const CLASSES = { apiVersion: 'apiextensions.k8s.io/v1', kind: CRD, name: `gatewayclasses.${GROUP}` };
const GUARD = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingAdmissionPolicyBinding',
  name: `safe-upgrades.${GROUP}`,
};

const DIGESTS: Record<string, Record<Channel, string>> = {
  '1.1.0': {
    standard: 'c411805475d430a34242623a8e17153a7c40e946497bfd494e558b0d1a8858b3',
    experimental: '10f322744a005d4e73e2b067e95fecd4cfec619dc7564930b488c296bfa3bec1',
  },
  '1.2.1': {
    standard: '97598bf6ab3b33b9b5c5432bdd24de091e4e9c3aa0575ebb0710a2a19cd64d64',
    experimental: 'd3aa6723a3306770cffb601ee22af3d35da43acfa1ca547fc0d3bce08dad66e7',
  },
  '1.3.0': {
    standard: '78796d5c51450fc55d8dc8092ba8137f8c807982d7508d7875d5c537a24082b9',
    experimental: '3e7a27e4456ff3d68606a6a8516306aaff354d6f0950b32bb31930669b7bf8b8',
  },
  '1.4.1': {
    standard: '73b91b77f6be023a8c92c969fc664e5bd3b1a28aea59eac9ebc904607354dad2',
    experimental: '553327e0ff32a1a2be446bf93823c8413cf9253ac6a6d5407eebd1e8d269f69e',
  },
  '1.5.1': {
    standard: '751002b3b91a87f7ae3bd2517c79a47a8d7ed6702901808a1cf9bd97d284f9b8',
    experimental: '64ec76609a6ac885e0405dea79ca509c229fa019d342f0857aa8b6bdc8b8ba92',
  },
  '1.6.1': {
    standard: '24d931f22abd8e40c973264319ead7cfa09d0fb7716b7ab1ee2ff174cb063a73',
    experimental: 'd7fa77650e4ef28fca0411536fcb5e237deb4d50301cfded3be49d9a1b7bbd02',
  },
};

function problemsOf({ settings: { channel }, version, kubernetes, live }: Input<GatewayApiSettings>): Problem[] {
  const from = at(find(live, CLASSES), 'metadata', 'annotations', `${GROUP}/channel`);
  const isRecent = semver.gte(version, '1.5.0-0');
  if (isRecent && semver.lt(kubernetes, '1.31.0')) {
    const message = `Gateway API ${version} needs Kubernetes 1.31 or later.`;
    return [{ severity: 'error', message, remedy: 'Set gateway_api_version: 1.4.1.' }];
  }
  if (find(live, GUARD) && (!isRecent || (from === 'standard' && channel === 'experimental'))) {
    const change = isRecent ? 'the experimental channel over the standard one' : 'versions before 1.5.0';
    const remedy = `If you mean it, first run: kubectl delete ${GUARD.kind.toLowerCase()} ${GUARD.name}`;
    return [{ severity: 'error', message: `Gateway API's admission policy refuses ${change}.`, remedy }];
  }
  if (from === 'experimental' && channel === 'standard') {
    const message =
      "The cluster has Gateway API's experimental channel, and the standard one would drop its fields from your routes.";
    const remedy = `Set gateway_api_channel: experimental. If you mean it, first run: kubectl annotate --overwrite crd ${CLASSES.name} ${GROUP}/channel=standard`;
    return [{ severity: 'error', message, remedy }];
  }
  return [];
}

export const gatewayApi: Addon<GatewayApiSettings> = {
  title: 'Gateway API',
  // Cilium's operator looks for these definitions only when it starts.
  phase: 'network',
  defaultVersion: '1.6.1',
  images: () => [],
  sources({ settings: { channel, digests }, version }) {
    const shipped = DIGESTS[version]?.[channel];
    const url = `{github}/kubernetes-sigs/gateway-api/releases/download/v${version}/${channel}-install.yaml`;
    return [{ url, digest: digests[version] ?? (shipped && `sha256:${shipped}`) }];
  },
  reads: () => [CLASSES, GUARD],
  running: (live) =>
    versionInTag(String(at(find(live, CLASSES), 'metadata', 'annotations', `${GROUP}/bundle-version`))),
  check: problemsOf,
};
