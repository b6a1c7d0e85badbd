import { turnOn, type AddonReader } from '../turn-on.ts';

export const dashboardOf: AddonReader = (scope) => {
  if (!scope.get('dashboard_enabled')) return [];
  return turnOn('dashboard', undefined, {
    namespace: scope.get('dashboard_namespace'),
    image: {
      repository: scope.get('dashboard_image_repo'),
      tag: scope.get('dashboard_image_tag'),
      digest: scope.get('dashboard_digest_checksum'),
    },
    scraperImage: `${scope.get('dashboard_metrics_scraper_repo')}:${scope.get('dashboard_metrics_scraper_tag')}`,
    replicas: scope.get('dashboard_replicas'),
    resources: {
      limits: { cpu: scope.get('dashboard_cpu_limit'), memory: scope.get('dashboard_memory_limit') },
      requests: { cpu: scope.get('dashboard_cpu_requests'), memory: scope.get('dashboard_memory_requests') },
    },
    certificateSecret: scope.get('dashboard_certs_secret_name'),
    certificate: scope.get('dashboard_use_custom_certs')
      ? { keyFile: scope.get('dashboard_tls_key_file'), certificateFile: scope.get('dashboard_tls_cert_file') }
      : undefined,
    onControlPlanes: scope.get('dashboard_master_toleration'),
    tokenSeconds: scope.get('dashboard_token_ttl'),
    skipLogin: scope.get('dashboard_skip_login'),
  });
};
