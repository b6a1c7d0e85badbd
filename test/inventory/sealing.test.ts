import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { seal } from '../../cluster/sealed.ts';
import { fileOf, KUBEADM_HOSTS, site, vaulted } from './site.ts';

const KEY = 'k'.repeat(32);

it('seals secret variables, secret keys and the passwords of URLs', async () => {
  const { spec, cluster, host, unsealed, errors } = await site({
    ansible_password: 'hunter2',
    kube_encrypt_secret_data: true,
    kube_encrypt_token: KEY,
    containerd_registry_auth: [{ registry: 'r.example', username: 'robot', password: 'hunter3' }],
    containerd_registries_mirrors: [
      { prefix: 'docker.io', mirrors: [{ host: 'https://m.example', header: { Authorization: 'Bearer hunter4' } }] },
    ],
    http_proxy: 'me:hunter5@proxy.example:3128',
    github_url: 'https://me:hun@ter6@mirror.example',
  });
  expect(errors).toEqual([]);
  expect(JSON.stringify(spec)).not.toMatch(/hunter|ter6|kkkk/);
  expect(cluster.downloads.runc.urls[0]).toMatch(/^https:\/\/<sealed:.*>@mirror.example\/.*\{version\}/);
  expect(unsealed(cluster).encryption?.key).toBe(KEY);
  expect(unsealed(cluster).downloads.runc.urls[0]).toMatch(/^https:\/\/me:hun@ter6@mirror.example\//);
  expect(unsealed(host('w1'))).toMatchObject({
    login: { password: 'hunter2' },
    settings: {
      proxy: { http_proxy: 'me:hunter5@proxy.example:3128' },
      containerd: {
        credentials: [{ registry: 'r.example', username: 'robot', password: 'hunter3' }],
        mirrors: [{ hosts: [{ headers: { Authorization: ['Bearer hunter4'] } }] }],
      },
    },
  });
});

it('seals text from a vault wherever a template takes it, and keeps the placeholders of a URL', async () => {
  const vars = {
    kube_oidc_auth: true,
    kube_oidc_url: 'https://id.example',
    kube_oidc_client_id: 'client-{{ token }}',
    kubelet_download_url: 'https://m.example/{{ kube_version }}/kubelet?t={{ token }}',
    kubelet_config: { providerID: '{{ token }}', maxPods: 50 },
  };
  const { spec, cluster, controlPlane, host, unsealed } = await site(vars, {
    files: { 'group_vars/all/vault.yml': vaulted('token: hunter2') },
  });
  expect(JSON.stringify(spec)).not.toContain('hunter2');
  expect(unsealed(controlPlane).apiServer.flags['oidc-client-id']).toBe('client-hunter2');
  expect(unsealed(cluster).downloads.kubelet.urls).toEqual(['https://m.example/{version}/kubelet?t=hunter2']);
  expect(unsealed(host('w1')).settings.kubelet.config).toMatchObject({ providerID: 'hunter2', maxPods: 50 });
});

it('builds the same cluster from a file that is encrypted whole', async () => {
  const vars = `kube_version: 1.33.4
kubeproxy_config: { mode: nftables }
kubeadm_patches: [{ target: etcd, patch: { metadata: { labels: { a: b } } } }]
cluster_config:
  networking: { podSubnet: 10.8.0.0/16 }
  apiServer: { extraArgs: [{ name: v, value: loud }], certSANs: [api.example] }`;
  const [plain, hidden] = [
    await site(vars, { hosts: KUBEADM_HOSTS }),
    await site(vaulted(vars), { hosts: KUBEADM_HOSTS }),
  ];
  expect(hidden.errors).toEqual([]);
  expect(JSON.stringify(hidden.spec)).not.toContain('loud');
  expect({ ...hidden.unsealed(hidden.cluster), origin: 0 }).toEqual({ ...plain.cluster, origin: 0 });
  expect(hidden.unsealed(hidden.controlPlane)).toEqual(plain.controlPlane);
  const [patch] = hidden.unsealed(hidden.host('cp1')).settings.patches;
  expect([patch?.sensitive, parse(patch!.content)]).toEqual([true, { metadata: { labels: { a: 'b' } } }]);
});

it('keeps any text as text in a file, whether or not it is a secret', async () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'a"\'\\\n$`:#- &*é'), minLength: 1 });
  for (const [index, text] of ['yes', '0644', ...fc.sample(awkward, { seed: 1, numRuns: 10 })].entries()) {
    const vars = `kubernetes_audit_webhook: true\naudit_webhook_server_url: https://a.example\naudit_webhook_server_extra_args: { x: ${JSON.stringify(text)} }`;
    const { controlPlane, unsealed } = await site(index % 2 ? vaulted(vars) : vars);
    expect(fileOf(unsealed(controlPlane).apiServer, 'audit-webhook-config-file').clusters[0].cluster.x).toBe(text);
  }
});

it('keeps secrets out of messages', async () => {
  const vars = {
    kube_encrypt_secret_data: true,
    kube_encrypt_token: 'hunter2',
    kubelet_max_pods: '{{ token }}',
    github_url: 'ftp://me:hunter2@x',
    rh_subscription_password: 'hunter2',
  };
  const { errors } = await site(vars, { files: { 'group_vars/all/vault.yml': vaulted('token: hunter2') } });
  expect(errors).toHaveLength(4);
  expect(errors.join()).not.toContain('hunter2');
});

it('takes references in a request, and refuses literal secrets there', async () => {
  const good = await site(
    { kube_encrypt_secret_data: true },
    { vars: { kube_encrypt_token: { env: 'KEY' }, ansible_password: "{{ lookup('env', 'HOME') }}" } },
  );
  expect([good.errors, good.cluster.encryption?.key]).toEqual([[], seal({ env: 'KEY' })]);
  const bad = await site(
    {},
    { vars: [{ http_proxy: 'http://me:hunter2@p' }], defaults: { ansible_become_password: 'hunter2' } },
  );
  expect(bad.errors).toEqual([
    expect.stringMatching(/^http_proxy holds a secret/),
    expect.stringMatching(/^ansible_become_password holds/),
  ]);
  expect(() => bad.loaded.logins()).toThrow(/history/);
});

it('refuses text that passes for a seal', async () => {
  const { errors, spec } = await site({ kubelet_config: { providerID: seal({ file: 'password' }) } });
  expect(errors).toEqual([expect.stringContaining('marks secrets')]);
  expect(JSON.stringify(spec)).not.toContain('<sealed:');
});

it('says so when a secret has left the inventory', async () => {
  const { loaded } = await site();
  expect(() => loaded.secret({ host: 'cp1', variable: 'kube_encrypt_token' })).toThrow(
    /cp1: kube_encrypt_token held a secret/,
  );
});
