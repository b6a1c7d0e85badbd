import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import type { ComponentSettings } from '../../../cluster/spec.ts';
import { fileOf, KUBEADM_HOSTS, machine, site } from '../site.ts';

const HARDENED = readFileSync(new URL('../fixtures/hardened/vars.yml', import.meta.url), 'utf8');
const OIDC = { kube_oidc_auth: true, kube_oidc_url: 'https://id.example', kube_oidc_client_id: 'k8s' };
const openPaths = (apiServer: ComponentSettings) =>
  fileOf(apiServer, 'authentication-config').anonymous.conditions.map(({ path }: { path: string }) => path);

it('honours a hardened inventory', async () => {
  const { errors, warnings, cluster, controlPlane, host } = await site(`kube_version: 1.33.4\n${HARDENED}`);
  const { apiServer, controllerManager } = controlPlane;
  expect([...errors, ...warnings]).toEqual([]);
  expect(cluster).toMatchObject({
    encryption: { provider: 'secretbox', resources: ['secrets'] },
    certificates: { approveKubeletServing: true },
  });
  expect(apiServer.flags).toMatchObject({
    'audit-log-maxage': '14',
    'request-timeout': '2m',
    'tls-min-version': 'VersionTLS12',
    'kubelet-certificate-authority': '/etc/kubernetes/ssl/ca.crt',
  });
  expect(apiServer.volumes).toContainEqual(
    expect.objectContaining({ hostPath: '/var/log/kubernetes/audit', mountPath: '/var/log/api', readOnly: false }),
  );
  expect(fileOf(apiServer, 'audit-policy-file').rules.at(-1).level).toBe('Metadata');
  expect(fileOf(apiServer, 'admission-control-config-file').plugins).toMatchObject([
    { name: 'EventRateLimit', configuration: { limits: [{ type: 'Namespace', qps: 40, burst: 80, cacheSize: 1000 }] } },
    { name: 'PodSecurity', configuration: { defaults: { enforce: 'restricted', 'enforce-version': 'v1.33' } } },
    { name: 'PodNodeSelector' },
  ]);
  expect(openPaths(apiServer)).toEqual(['/livez', '/readyz', '/healthz']);
  expect(controllerManager.flags).toMatchObject({ 'bind-address': '127.0.0.1', 'terminated-pod-gc-threshold': '100' });
  expect(host('w1').settings.kubelet).toMatchObject({
    config: {
      readOnlyPort: 0,
      serverTLSBootstrap: true,
      seccompDefault: true,
      featureGates: { RotateKubeletServerCertificate: true },
    },
    allowedAddresses: ['localhost', 'link-local', '10.233.64.0/18', '192.0.2.11'],
  });
});

describe('without anonymous requests', () => {
  it.each([{ kube_api_anonymous_auth: false }, { kube_kubeadm_apiserver_extra_args: { 'anonymous-auth': false } }])(
    'probes and discovery still work: %j',
    async (vars) => {
      const { apiServer } = (await site(vars)).controlPlane;
      expect(apiServer.flags).not.toHaveProperty('anonymous-auth');
      expect(openPaths(apiServer)).toEqual([
        '/livez',
        '/readyz',
        '/healthz',
        '/api/v1/namespaces/kube-public/configmaps/cluster-info',
      ]);
    },
  );

  it('1.31 gets the feature gate, and 1.30 the plain flag', async () => {
    const flagsOn = async (kube_version: string) =>
      (await site({ kube_version, kube_api_anonymous_auth: false, kube_feature_gates: ['A=true'] })).controlPlane
        .apiServer.flags;
    expect((await flagsOn('1.31.9'))['feature-gates']).toBe('A=true,AnonymousAuthConfigurableEndpoints=true');
    expect(await flagsOn('1.30.9')).toMatchObject({ 'feature-gates': 'A=true', 'anonymous-auth': 'false' });
  });

  it.each([
    [{}, { claim: 'sub', prefix: 'https://id.example#' }],
    [{ kube_oidc_username_claim: 'email' }, { claim: 'email', prefix: '' }],
    [{ kube_oidc_username_prefix: '-' }, { claim: 'sub', prefix: '' }],
  ])('OIDC moves into the same file, and users keep their names: %j', async (vars, username) => {
    const { apiServer } = (
      await site({ ...OIDC, ...vars, kube_api_anonymous_auth: false, kube_oidc_ca_cert: btoa('PEM') })
    ).controlPlane;
    expect(Object.keys(apiServer.flags).filter((flag) => flag.startsWith('oidc'))).toEqual([]);
    expect(fileOf(apiServer, 'authentication-config').jwt).toEqual([
      {
        issuer: { url: 'https://id.example', audiences: ['k8s'], certificateAuthority: 'PEM' },
        claimMappings: { username },
      },
    ]);
  });
});

it('passes OIDC as flags otherwise, and only when it is on', async () => {
  const { apiServer } = (await site({ ...OIDC, kube_oidc_ca_cert: btoa('a: b') })).controlPlane;
  expect([apiServer.flags['oidc-client-id'], fileOf(apiServer, 'oidc-ca-file')]).toEqual(['k8s', { a: 'b' }]);
  expect((await site({ ...OIDC, kube_oidc_auth: false })).controlPlane.apiServer.flags).not.toHaveProperty(
    'oidc-client-id',
  );
});

it('writes webhooks, custom audit rules and the scheduler’s configuration', async () => {
  const { controlPlane, errors } = await site({
    kube_webhook_token_auth: true,
    kube_webhook_token_auth_url: 'https://authn.example',
    kube_webhook_authorization: true,
    kube_webhook_authorization_url: 'https://authz.example',
    authorization_modes: ['Node', 'Webhook', 'RBAC'],
    kubernetes_audit: true,
    audit_log_path: '-',
    audit_policy_custom_rules: '- level: Request\n  users: [a]\n',
    kube_scheduler_profiles: [{ schedulerName: 'packed' }],
  });
  const { apiServer, scheduler } = controlPlane;
  expect([errors, apiServer.flags['authorization-mode']]).toEqual([[], 'Node,Webhook,RBAC']);
  expect(fileOf(apiServer, 'authentication-token-webhook-config-file').clusters[0].cluster.server).toBe(
    'https://authn.example',
  );
  expect(fileOf(apiServer, 'authorization-webhook-config-file').clusters[0].cluster.server).toBe(
    'https://authz.example',
  );
  expect(fileOf(apiServer, 'audit-policy-file').rules).toEqual([{ level: 'Request', users: ['a'] }]);
  expect(apiServer.volumes.map(({ name }) => name)).not.toContain('audit-logs');
  expect(fileOf(scheduler, 'config')).toMatchObject({
    clientConnection: { kubeconfig: '/etc/kubernetes/scheduler.conf' },
    profiles: [{ schedulerName: 'packed' }],
  });
});

it("lets the user's flags win, and mounts the CA folders of the host's family", async () => {
  const rocky = { ...machine('cp1', '192.0.2.11'), os: { id: 'rocky', like: ['rhel'], version: '9', name: 'Rocky' } };
  const vars = {
    kube_kubeadm_apiserver_extra_args: { profiling: true, '--v': 4 },
    apiserver_extra_volumes: [{ name: 'a', hostPath: '/a', mountPath: '/b' }],
  };
  const { apiServer } = (await site(vars, { machines: { cp1: rocky } })).controlPlane;
  expect(apiServer.flags).toMatchObject({ profiling: 'true', v: '4' });
  expect(apiServer.volumes.map(({ mountPath, readOnly }) => [mountPath, readOnly])).toEqual([
    ['/etc/pki/tls', true],
    ['/etc/pki/ca-trust', true],
    ['/b', true],
  ]);
});

it('lifts what the spec has a place for out of cluster_config', async () => {
  const cluster_config = {
    apiVersion: 'kubeadm.k8s.io/v1beta3',
    kubernetesVersion: 'v1.33.4',
    controlPlaneEndpoint: 'api.example:8443',
    imageRepository: 'r.example/k8s',
    networking: { podSubnet: '10.8.0.0/16', serviceSubnet: '10.9.0.0/20', dnsDomain: 'k.example' },
    apiServer: {
      certSANs: ['b.example'],
      extraArgs: { 'service-node-port-range': '20000+100' },
      extraVolumes: [{ name: 'a', hostPath: '/a', mountPath: '/a' }],
    },
    controllerManager: {
      extraArgs: [
        { name: 'controllers', value: '*' },
        { name: 'controllers', value: '-ttl' },
      ],
    },
    etcd: { local: { extraArgs: { 'log-level': 'warn' }, serverCertSANs: ['e.example'] } },
    featureGates: { A: true },
  };
  const { cluster, controlPlane, host, errors } = await site({ cluster_config }, { hosts: KUBEADM_HOSTS });
  expect(errors).toEqual([]);
  expect(cluster.kubeadm.clusterConfig).toEqual({
    etcd: { local: { serverCertSANs: ['e.example'] } },
    featureGates: { A: true },
  });
  expect(cluster).toMatchObject({
    versions: { kubernetes: '1.33.4' },
    dnsDomain: 'k.example',
    api: { externalEndpoint: 'api.example:8443', certificateNames: ['b.example'] },
    network: { podSubnets: ['10.8.0.0/16'], serviceSubnets: ['10.9.0.0/20'], nodePortRange: '20000-20100' },
    images: { pause: { repository: 'r.example/k8s/pause' }, coredns: { repository: 'r.example/k8s/coredns' } },
  });
  expect(controlPlane.apiServer.volumes).toEqual([{ name: 'a', hostPath: '/a', mountPath: '/a', readOnly: false }]);
  expect([controlPlane.controllerManager.flags, host('cp1').settings.etcd?.flags]).toEqual([
    { controllers: ['*', '-ttl'] },
    { 'log-level': 'warn' },
  ]);
});

it("turns etcd's variables into flags", async () => {
  const { host, cluster } = await site({
    etcd_metrics_port: 2381,
    etcd_member_name: 'one',
    etcd_events_cluster_enabled: true,
    etcd_extra_vars: { ETCD_MAX_TXN_OPS: 256 },
    etcd_cert_alt_ips: ['192.0.2.99'],
  });
  expect(cluster.etcd).toMatchObject({ eventsCluster: true, certificateNames: ['192.0.2.99'] });
  expect(host('cp1').settings.etcd).toMatchObject({
    memberName: 'one',
    flags: {
      'max-txn-ops': '256',
      'election-timeout': '5000',
      'listen-metrics-urls': 'http://127.0.0.1:2381,http://192.0.2.11:2381',
    },
  });
});
