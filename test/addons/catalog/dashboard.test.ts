import { describe, expect, test } from 'vitest';
import { HAS_UPSTREAM, rendered } from '../rendered.ts';
import { containerOf, podOf } from './pods.ts';

describe.skipIf(!HAS_UPSTREAM)('the dashboard', () => {
  test("is in kube-system, with Kubespray's flags", async () => {
    const made = await rendered('dashboard', { dashboard_enabled: true });
    expect(JSON.stringify(made.objects)).not.toMatch(/"namespace":"kubernetes-dashboard"|"kind":"Namespace"/);
    const server = made.get('Deployment/kubernetes-dashboard');
    expect(containerOf(server)).toMatchObject({
      image: 'docker.io/kubernetesui/dashboard:v2.7.0',
      args: [
        '--namespace=kube-system',
        '--auto-generate-certificates',
        '--authentication-mode=token',
        '--token-ttl=900',
      ],
      resources: { limits: { cpu: '100m', memory: '256M' }, requests: { cpu: '50m', memory: '64M' } },
    });
    expect(podOf(server).tolerations).toEqual([{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }]);
  });

  test('takes a certificate, a namespace and images from the inventory', async () => {
    const made = await rendered('dashboard', {
      dashboard_enabled: true,
      dashboard_namespace: 'console',
      dashboard_use_custom_certs: true,
      dashboard_certs_secret_name: 'console-tls',
      dashboard_tls_key_file: 'tls.key',
      dashboard_skip_login: true,
      dashboard_token_ttl: 0,
      dashboard_master_toleration: false,
      dashboard_metrics_scraper_repo: 'mirror.example.com/scraper',
    });
    const [server, scraper] = [
      made.get('Deployment/kubernetes-dashboard'),
      made.get('Deployment/dashboard-metrics-scraper'),
    ];
    expect(containerOf(server).args).toEqual([
      '--namespace=console',
      '--tls-key-file=tls.key',
      '--tls-cert-file=dashboard.crt',
      '--enable-skip-login',
      '--authentication-mode=token',
      '--token-ttl=0',
    ]);
    expect(podOf(server).volumes).toContainEqual({
      name: 'kubernetes-dashboard-certs',
      secret: { secretName: 'console-tls' },
    });
    expect([podOf(server).tolerations, podOf(scraper).tolerations]).toEqual([undefined, undefined]);
    expect(containerOf(scraper).image).toBe('mirror.example.com/scraper:v1.0.8');
    expect(made.get('ClusterRoleBinding/kubernetes-dashboard').subjects).toMatchObject([{ namespace: 'console' }]);
  });
});
