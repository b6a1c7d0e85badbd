import type { JsonObject } from '../../json.ts';
import type { Addon, Wish } from '../addon.ts';
import {
  container,
  edited,
  flags,
  moved,
  object,
  pinnedName,
  pod,
  type PatchObject,
  type PinnedImage,
} from '../patch.ts';
import { ON_CONTROL_PLANES } from './workload.ts';

export interface DashboardSettings {
  namespace: string;
  image: PinnedImage;
  scraperImage: string;
  replicas: number;
  resources: JsonObject;
  certificateSecret: string;
  /** Files in that secret. Without them the dashboard makes its own certificate. */
  certificate?: { keyFile: string; certificateFile: string };
  onControlPlanes: boolean;
  tokenSeconds: number;
  skipLogin: boolean;
}

const SERVER = 'Deployment/kubernetes-dashboard';
const SCRAPER = 'Deployment/dashboard-metrics-scraper';

function imageOf({ settings, version }: Wish<DashboardSettings>): string {
  return pinnedName(settings.image, `v${version}`);
}

export const dashboard: Addon<DashboardSettings> = {
  title: 'The Kubernetes dashboard',
  phase: 'addons',
  defaultVersion: '2.7.0',
  retired: 'Its makers archived it in January 2026, and it gets no security fixes. They suggest Headlamp.',
  images: (wish) => [imageOf(wish), wish.settings.scraperImage],
  sources: ({ version }) => [{ url: `{raw}/kubernetes/dashboard/v${version}/aio/deploy/recommended.yaml` }],
  objects: (input, upstream) => {
    const { settings } = input;
    const placement: PatchObject = {
      priorityClassName: 'system-cluster-critical',
      tolerations: settings.onControlPlanes ? [ON_CONTROL_PLANES] : null,
    };
    return edited(
      upstream,
      moved('kubernetes-dashboard', settings.namespace),
      // People put their own certificate there, perhaps with another type, and a type cannot change.
      object('Secret/kubernetes-dashboard-certs', { type: null }),
      object(SERVER, { spec: { replicas: settings.replicas } }),
      pod(SERVER, {
        ...placement,
        volumes: [{ name: 'kubernetes-dashboard-certs', secret: { secretName: settings.certificateSecret } }],
      }),
      container(SERVER, 'kubernetes-dashboard', {
        image: imageOf(input),
        imagePullPolicy: 'IfNotPresent',
        resources: settings.resources,
        args: flags({
          namespace: settings.namespace,
          'auto-generate-certificates': settings.certificate ? null : true,
          'tls-key-file': settings.certificate?.keyFile,
          'tls-cert-file': settings.certificate?.certificateFile,
          'enable-skip-login': settings.skipLogin || null,
          'authentication-mode': 'token',
          'token-ttl': settings.tokenSeconds,
        }),
      }),
      pod(SCRAPER, placement),
      container(SCRAPER, 'dashboard-metrics-scraper', { image: settings.scraperImage }),
    );
  },
};
