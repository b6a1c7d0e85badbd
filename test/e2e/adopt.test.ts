// A cluster that plain kubeadm built, and that people have tuned by hand. Each test goes on from the one before.
import { readFileSync } from 'node:fs';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { etcdMembers, expectNoSecrets, expectPodsToTalk, get, keyMaterial, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { BY_HAND_VARS, lab, until } from './lab.ts';

const keelson = new Keelson();
const REGISTRY_PASSWORD = 'set-by-hand-9f2c';

const { runc_version } = parse(readFileSync(lab.newerVars, 'utf8'));
const UPGRADED = { kube_version: '1.34.3', runc_version, kubelet_custom_flags: ['--v=1'] };

const inventory = (vars: object = {}, controlPlanes = [1], workers = [2]) =>
  lab.inventory({ controlPlanes, workers, vars: { ...BY_HAND_VARS, ...vars } });

const TUNE_NODE = `
echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml
sed -i 's/^rotateCertificates: true/rotateCertificates: false/' /var/lib/kubelet/config.yaml
sed -i 's/^ExecStart=.*/& --node-labels=rack=r7/' /etc/systemd/system/kubelet.service
echo 'max_concurrent_downloads = 7
registry.configs."example.org".auth = { username = "ops", password = "${REGISTRY_PASSWORD}" }' >>/etc/containerd/config.toml
systemctl daemon-reload; systemctl restart kubelet`;

const TUNE_CONTROL_PLANE = `
kubectl -n kube-system get configmap coredns -o yaml | sed 's/^\\( *\\)loop$/\\1loop\\n\\1log/' | kubectl replace -f -
kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's/metricsBindAddress: ""/metricsBindAddress: 0.0.0.0:10249/' | kubectl replace -f -
mkdir /etc/kubernetes/audit
echo '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}' >/etc/kubernetes/audit/policy.yaml
sed -e 's|^    - kube-apiserver$|&\\n    - --event-ttl=7h\\n    - --audit-policy-file=/audit/policy.yaml|' \\
  -e 's|^    volumeMounts:$|&\\n    - {name: audit, mountPath: /audit, readOnly: true}|' \\
  -e 's|^  volumes:$|&\\n  - {name: audit, hostPath: {path: /etc/kubernetes/audit}}|' \\
  /etc/kubernetes/manifests/kube-apiserver.yaml >/root/kube-apiserver.yaml
mv /root/kube-apiserver.yaml /etc/kubernetes/manifests/`;

/** What the site's own network would do for a new node. */
function addToNetwork(node: number): string {
  const ipam = { type: 'host-local', subnet: `10.244.${node}.0/24`, routes: [{ dst: '0.0.0.0/0' }] };
  const list = { cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] };
  const routes = [1, 2, 3, 4, 5]
    .filter((other) => other !== node)
    .map((other) => `ip route replace 10.244.${other}.0/24 via ${lab.address(other)}`);
  return [`mkdir -p /etc/cni/net.d; echo '${JSON.stringify(list)}' >/etc/cni/net.d/10-pods.conflist`, ...routes].join(
    '\n',
  );
}

const onBoth = (script: string) => Promise.all([1, 2].map((node) => lab.on(node, script)));

/** Each with its id and the clock tick at which it started. */
const processes = () =>
  onBoth(
    `for pid in $(pgrep -x 'kubelet|containerd.*|etcd|kube-.*|coredns|pause'); do cut -d ' ' -f 1,2,22 /proc/$pid/stat; done`,
  );

const files = () =>
  onBoth(
    `find /etc /usr/local /opt /root /var/lib/keelson /var/cache/keelson /var/lib/kubelet/config.yaml -printf '%p %s %T@\\n' 2>/dev/null | sort`,
  );

async function expectTuned(controlPlanes: number[], all: number[]): Promise<void> {
  for (const node of controlPlanes) {
    expect(await lab.on(node, 'pgrep -a -x kube-apiserver')).toMatch(/(?=.*--event-ttl=7h)(?=.*--audit-policy-file)/);
    expect(await lab.on(node, 'cat /proc/$(pgrep -x kube-apiserver)/root/audit/policy.yaml')).toContain('None');
  }
  for (const node of all) {
    expect((await get(1, `node node${node}`)).status.capacity.pods, `on node${node}`).toBe('77');
    expect(await lab.on(node, 'pgrep -a -x kubelet')).toContain('--node-labels=rack=r7');
    const running = JSON.parse(await lab.on(1, `kubectl get --raw /api/v1/nodes/node${node}/proxy/configz`));
    expect(running.kubeletconfig.rotateCertificates ?? false, `on node${node}`).toBe(false);
    const runtime = await lab.on(node, 'containerd config dump');
    expect(runtime).toContain('max_concurrent_downloads = 7');
    expect(runtime).toContain(REGISTRY_PASSWORD);
  }
  expect((await get(1, '-n kube-system configmap coredns')).data.Corefile).toMatch(/^ *log$/m);
  expect((await get(1, '-n kube-system configmap kube-proxy')).data['config.conf']).toMatch(
    /(?=.*0\.0\.0\.0:10249)(?=.*mode: iptables)/s,
  );
}

beforeAll(async () => {
  await lab.reset(5);
  await lab.byHand('install', 1, 1, '1.33.4');
  await Promise.all([1, 2, 3, 4, 5].map((node) => lab.on(node, addToNetwork(node))));
  await lab.on(1, TUNE_CONTROL_PLANE);
  await onBoth(TUNE_NODE);
  await until('the tuned API server', () => lab.on(1, 'pgrep -f event-ttl=7[h] && kubectl get --raw /readyz'), 180);
  // The controllers lose their leases while it restarts, and exit.
  let [last, since] = ['', 0];
  await until('every process to settle', async () => {
    const now = (await processes()).join();
    if (now !== last) [last, since] = [now, Date.now()];
    return now.includes('kube-scheduler') && now.includes('kube-controller') && Date.now() - since > 12_000;
  });
});
afterAll(() => keelson.stop());

test('a plan only reads, and says who built it, what is kept and where the inventory is not true', async () => {
  const before = await files();
  const { changes, problems } = await keelson.plan('-i', inventory({ kubelet_pod_pids_limit: 4096 }));
  expect(await files()).toEqual(before);

  expect(changes[0].reason).toBe('kubeadm built this cluster, which runs Kubernetes 1.33.4');
  expect(changes.filter(({ diff }) => diff).map(({ host, diff }) => [host, diff])).toEqual([
    ['node1', '+podPidsLimit: 4096'],
    ['node2', '+podPidsLimit: 4096'],
  ]);
  const said = problems.map(({ message }) => message).join('\n');
  for (const kept of ['--event-ttl: 7h', 'maxPods: 77', 'rack=r7', 'max_concurrent_downloads: 7', '0.0.0.0:10249'])
    expect(said).toContain(kept);

  const refused = await keelson.run('adopt', '--yes', '-i', inventory({ kube_service_addresses: '10.233.0.0/18' }));
  expect([refused.code, refused.output]).toEqual([2, expect.stringContaining('The range of Services is 10.96.0.0/12')]);
  const early = await keelson.run('apply', '--yes', '-i', inventory());
  expect([early.code, early.output]).toEqual([2, expect.stringContaining('keelson adopt')]);
  expect(await files()).toEqual(before);
});

test('it is adopted, through a crash and in two goes, with no process restarted, and the plan is then empty', async () => {
  const [before, source] = [await processes(), inventory()];
  const first = await keelson.throughCrashes(
    ['adopt', '--yes', '-i', source, '--limit', 'node1'],
    [() => until('the first records', () => lab.on(1, 'ls /var/lib/keelson/applied/programs'))],
  );
  expect(first.code, first.output).toBe(0);
  await keelson.succeed('adopt', '--yes', '-i', source);
  await keelson.record('adoptCluster', 'adopt');

  expect((await keelson.plan('-i', source)).changes).toEqual([]);
  expect((await keelson.succeed('adopt', '--yes', '-i', source)).output).toContain('nothing to do');
  expect(await processes()).toEqual(before);
  expect(before.join()).toMatch(/(?=.*etcd)(?=.*kube-apiserver)(?=.*kubelet)(?=.*kube-proxy)(?=.*coredns)/s);
});

test('an upgrade keeps what was set by hand, and adds no default', async () => {
  const source = inventory(UPGRADED);
  await keelson.succeed('upgrade', '--yes', '-i', source);

  expect(Object.values(await nodes()).map(({ kubelet }) => kubelet)).toEqual(['v1.34.3', 'v1.34.3']);
  expect((await get(1, '-n kube-system daemonset kube-proxy')).spec.template.spec.containers[0].image).toMatch(
    /1\.34\.3$/,
  );
  await expectTuned([1], [1, 2]);
  expect(await lab.on(2, 'pgrep -a -x kubelet')).toMatch(/ --v=1$/m);
  expect(await lab.on(2, 'runc --version')).toContain(runc_version);
  expect(await lab.on(1, 'pgrep -a -x kube-apiserver')).not.toMatch(/--profiling|--shutdown-delay/);
  expect(await lab.on(2, 'cat /var/lib/kubelet/config.yaml; find /etc/kubernetes')).not.toMatch(/Reserved|nginx/);
  expect((await keelson.plan('-i', source)).changes).toEqual([]);
});

test('control planes and a worker that join get it too', async () => {
  const source = inventory(UPGRADED, [1, 3, 4], [2, 5]);
  await keelson.succeed('scale', '--yes', '-i', source);
  await keelson.record('scaleCluster', 'grow-an-adopted-cluster');

  expect(await etcdMembers()).toEqual(['node1', 'node3', 'node4']);
  await expectTuned([1, 3, 4], [1, 2, 3, 4, 5]);
  await expectPodsToTalk(5, 2);
  expect((await keelson.plan('-i', source)).changes).toEqual([]);
  expectNoSecrets(await keelson.everythingKept(), [REGISTRY_PASSWORD, ...(await keyMaterial(1))]);
});

test('it can be backed up, lose an adopted node, and be reset', async () => {
  const source = inventory(UPGRADED, [1, 3, 4], [2, 5]);
  expect(JSON.parse((await keelson.succeed('status', '--json', '-i', source)).stdout).drift).toEqual([]);
  await keelson.succeed('certs', 'status', '-i', source);
  await keelson.succeed(
    'backup',
    '-i',
    source,
    '--store',
    `${keelson.home}/backups`,
    '--recipient',
    await identityToRecipient(await generateIdentity()),
  );

  await lab.on(1, 'kubectl delete pod client server --force');
  await keelson.succeed('remove', 'node2', '--yes', '-i', source);
  expect(Object.keys(await nodes())).toEqual(['node1', 'node3', 'node4', 'node5']);
  await keelson.succeed('reset', '--yes', '-i', source);
  expect(
    await onBoth("pgrep -l -x 'kubelet|etcd|kube-.*' || true; ls /etc/kubernetes/*.conf 2>/dev/null || true"),
  ).toEqual(['', '']);
});
