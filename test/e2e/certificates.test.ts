// Each `describe` builds one cluster, and each test in it goes on from the one before.
import { afterAll, describe, expect, onTestFailed, test } from 'vitest';
import { connectEmbedded } from '../../workers/embedded/client.ts';
import {
  expectNoSecrets,
  expectNothingLeft,
  expectPodsToTalk,
  get,
  keyMaterial,
  nodes,
  processIds,
} from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until, type Layout } from './lab.ts';
import { probeApi } from './probes.ts';

const PKI = '/etc/kubernetes/pki';
const ETCD_PKI = '/etc/ssl/etcd/ssl';
const KUBELET_CLIENT = '/var/lib/kubelet/pki/kubelet-client-current.pem';
const keelson = new Keelson();
let inventory: string[];

afterAll(() => keelson.stop());

function hostsOf({ controlPlanes, workers, etcd = [] }: Layout): number[] {
  return [...new Set([...controlPlanes, ...workers, ...etcd])];
}

async function install(layout: Layout): Promise<void> {
  await lab.reset(Math.max(...hostsOf(layout)));
  inventory = ['-i', lab.inventory(layout)];
  await keelson.succeed('apply', '--yes', ...inventory);
}

function withJournals(hosts: number[]): void {
  onTestFailed(async () => {
    const logs =
      'journalctl -n 25 -o cat -u kubelet -u etcd -u keelson-renew-certificates; tail -n 3 /var/log/pods/kube-system_{kube,etcd}*/*/*.log';
    for (const host of hosts) console.error(await lab.on(host, `{ ${logs}; } 2>&1 | cut -c -300`).catch(String));
  });
}

function served(node: number, port: number): Promise<string> {
  return lab.on(
    node,
    `openssl s_client -connect 127.0.0.1:${port} </dev/null 2>/dev/null | openssl x509 -noout -serial`,
  );
}

/** Those of the API server and of etcd. */
function serials(hosts: number[]): Promise<string[]> {
  return Promise.all(hosts.flatMap((host) => [served(host, 6443), served(host, 2379)]));
}

/** From when a host's API server is stopped until the new one is healthy. */
function apiServerIsAway(node: number): Promise<unknown> {
  return until(
    `node${node}'s API server to restart`,
    () => lab.on(node, 'ls /var/lib/keelson/owed/kube-apiserver'),
    300,
  );
}

/** Has kubeadm reissue a control plane's certificates for a short time. */
function shorten(node: number, validity: string): Promise<string> {
  return lab.on(
    node,
    `sed '/^kind: ClusterConfiguration/a certificateValidityPeriod: ${validity}' /etc/kubernetes/kubeadm-config.yaml >/root/short.yaml
     kubeadm certs renew all --config /root/short.yaml`,
  );
}

async function report(...args: string[]) {
  const { code, stdout } = await keelson.run('certs', 'status', '--json', ...args, ...inventory);
  return { code, ...JSON.parse(stdout) };
}

function timerRuns(node: number): Promise<string> {
  return lab.on(node, 'systemctl start keelson-renew-certificates; journalctl -u keelson-renew-certificates -o cat');
}

async function expireAndRescue(layout: Layout): Promise<void> {
  const { controlPlanes, workers } = layout;
  const [hosts, kubelets] = [hostsOf(layout), [...controlPlanes, ...workers]];
  withJournals(hosts);
  for (const node of kubelets) {
    const user = `kubeadm kubeconfig user --config /etc/kubernetes/kubeadm-config.yaml --validity-period 1s --org system:nodes --client-name system:node:node${node}`;
    const pem = await lab.on(
      1,
      `${user} | awk '/client-(certificate|key)-data/ {print $2}' | while read -r part; do base64 -d <<<$part; done`,
    );
    await lab.on(node, `cat >${KUBELET_CLIENT}`, { stdin: pem });
  }
  await Promise.all(controlPlanes.map((node) => shorten(node, '1s')));
  // Connections that are open outlive their certificates.
  for (const node of hosts) await lab.restart(node);
  await expect(lab.on(1, 'kubectl get nodes --request-timeout 3s')).rejects.toThrow();
  const { code, certificates } = await report('--fail-if-due');
  const expired = certificates.filter(({ daysLeft }) => daysLeft < 0);
  expect([code, expired.filter(({ path }) => path === KUBELET_CLIENT).length]).toEqual([1, kubelets.length]);

  // Neither a version that is behind nor a feature that Keelson lacks stands in a rescue's way.
  const flawed = ['-e', 'kube_version=1.32.3 metallb_enabled=true'];
  const outcome = await keelson.throughCrashes(
    ['certs', 'renew', '--yes', ...flawed, ...inventory],
    [() => apiServerIsAway(1)],
  );
  expect(outcome.code, outcome.output).toBe(0);
  await until('every node to be Ready', async () => Object.values(await nodes()).every(({ ready }) => ready));
  await expectPodsToTalk(workers[0], workers[0]);
  expect((await report('--fail-if-due')).code).toBe(0);
  await expectNothingLeft(hosts);
  expectNoSecrets(await keelson.everythingKept(), await keyMaterial(1));
}

async function rotate(layout: Layout, etcdCa: string): Promise<void> {
  const { controlPlanes } = layout;
  const [hosts, [worker]] = [hostsOf(layout), layout.workers];
  withJournals(hosts);
  const command = ['certs', 'rotate-ca', '--yes', ...inventory];
  const authorities = () =>
    Promise.all([`${PKI}/ca.crt`, `${PKI}/front-proxy-ca.crt`, etcdCa].map((path) => lab.on(1, `cat ${path}`)));
  const asOldAdmin = (flags = '') => lab.on(1, `kubectl --kubeconfig /root/old.conf ${flags} get nodes`);
  await lab.on(1, 'cp /etc/kubernetes/admin.conf /root/old.conf');
  await expectPodsToTalk(worker, worker);
  const workload = async () => (await get(1, 'pod server')).status.containerStatuses[0].containerID;
  const [old, secrets, container] = [await authorities(), await keyMaterial(1), await workload()];
  const stopProbe = controlPlanes.length > 1 ? await probeApi([worker], controlPlanes) : undefined;

  const waiting = await keelson.throughCrashes(command, [() => apiServerIsAway(controlPlanes[1] ?? 1)]);
  expect([waiting.code, waiting.output]).toEqual([3, expect.stringMatching(/before you approve/)]);
  expect(await asOldAdmin()).toMatch(/node1/);
  expect((await keelson.run('plan', ...inventory)).output).toMatch(/A rotation of the CAs is unfinished/);

  // People hand these out before they approve.
  const { stdout: kubeconfig } = await keelson.succeed('kubeconfig', ...inventory);
  keelson.printed = keelson.printed.replace(kubeconfig, '');
  await lab.on(1, 'cat >/root/new.conf', { stdin: kubeconfig });

  const reissued = await lab.on(1, `cat ${PKI}/ca.crt`);
  const dropping = () => until('the last stage', async () => (await lab.on(1, `cat ${PKI}/ca.crt`)) !== reissued);
  const { code, output } = await keelson.throughCrashes(command, [dropping]);
  expect(code, output).toBe(0);
  expect((await stopProbe?.())?.failed ?? []).toEqual([]);

  await expect(asOldAdmin()).rejects.toThrow(/unknown authority/);
  await expect(asOldAdmin(`--certificate-authority ${PKI}/ca.crt`)).rejects.toThrow(
    /must be logged in|provide credentials/,
  );
  expect(await lab.on(1, 'kubectl --kubeconfig /root/new.conf get nodes')).toMatch(/node1/);
  const now = await authorities();
  expect(now.map((pem) => [pem.match(/BEGIN/g)?.length, old.includes(pem)])).toEqual(Array(3).fill([1, false]));
  const { data } = await get(1, 'configmap -n kube-system extension-apiserver-authentication');
  expect([data['client-ca-file'], data['requestheader-client-ca-file']]).toEqual(now.slice(0, 2));
  expect(await workload()).toBe(container);
  await lab.on(1, 'kubectl delete service server');
  await expectPodsToTalk(worker, worker);
  expect((await keelson.plan(...inventory)).changes).toEqual([]);
  await expectNothingLeft(hosts);
  expectNoSecrets(await keelson.everythingKept(), [...secrets, ...(await keyMaterial(1))]);
}

describe('renewal and rotation, with etcd as a service and a second one for events', () => {
  const vars = {
    etcd_deployment_type: 'host',
    etcd_events_cluster_enabled: true,
    auto_renew_certificates: true,
    kube_asymmetric_encryption_algorithm: 'ECDSA-P256',
  };
  const layout = { controlPlanes: [1], workers: [2], etcd: [1, 2, 3], vars };
  const etcdSerials = () => Promise.all(layout.etcd.flatMap((host) => [served(host, 2379), served(host, 2383)]));
  const etcdPids = () => Promise.all(layout.etcd.map((host) => lab.on(host, 'pgrep -x etcd')));

  test("status lists etcd's certificates, and a forced renewal replaces them with no restart of etcd", async () => {
    await install(layout);
    withJournals(layout.etcd);
    const { code, certificates } = await report('--fail-if-due');
    expect([code, certificates.filter(({ host }) => host === 'node3').map(({ path }) => path)]).toEqual([
      0,
      ['admin-node3', 'ca', 'member-node3'].map((name) => `${ETCD_PKI}/${name}.pem`),
    ]);
    const [before, pids] = [await etcdSerials(), await etcdPids()];
    await keelson.succeed('certs', 'renew', '--force', '--yes', ...inventory);
    expect((await etcdSerials()).filter((serial) => before.includes(serial))).toEqual([]);
    expect(await etcdPids()).toEqual(pids);
  });

  test('the CAs are rotated through a kill -9 on each side of the approval', async () => {
    await lab.on(3, `cp -r ${ETCD_PKI} /root/old`);
    const forgetful = ['-i', lab.inventory({ ...layout, etcd: [1, 2] })];
    const { code, output } = await keelson.run('certs', 'rotate-ca', '--yes', ...forgetful);
    expect([code, output]).toEqual([3, expect.stringMatching(/etcd's member node3 .* would be cut off/)]);
    await keelson.succeed('cancel', ...forgetful);

    await rotate(layout, `${ETCD_PKI}/ca.pem`);
    for (const store of ['etcd', 'etcd-events']) {
      const health = (as: string) =>
        lab.on(3, `set -a; . /etc/${store}.env; ${as} etcdctl --command-timeout 2s endpoint health 2>&1`);
      expect(await health('')).toMatch(/is healthy/);
      await expect(health('ETCDCTL_CERT=/root/old/admin-node3.pem')).rejects.toThrow(/is unhealthy/);
    }
  });

  test('a cluster whose certificates have all expired comes back, through a kill -9', async () => {
    const expire = `cd ${ETCD_PKI}; for name in {member,admin,node}-$(hostname); do
      [ -e $name.pem ] || continue
      openssl x509 -x509toreq -copy_extensions copy -in $name.pem -key $name-key.pem -out /root/request
      openssl x509 -req -copy_extensions copy -in /root/request -CA ca.pem -CAkey ca-key.pem -days 0 -out $name.pem
    done`;
    for (const host of layout.etcd) await lab.on(host, expire);
    await expireAndRescue(layout);
  });

  test("the timer renews in the last two weeks, whoever holds the lease, once Keelson's command has ended", async () => {
    withJournals([1]);
    await shorten(1, '240h');
    const [before, processes] = [await lab.on(1, `cat ${PKI}/apiserver.crt`), await processIds(1)];
    await lab.on(
      1,
      `cp /var/lib/keelson/lease /root/lease; printf '99 gone\\n{}\\n' >/var/lib/keelson/lease
       systemd-run --quiet --unit command flock --shared /run/keelson-command.lock sleep infinity; sleep 0.5
       systemctl start --no-block keelson-renew-certificates`,
    );
    await until('the timer to wait', () => lab.on(1, 'pgrep -f "^flock -w 600 8"'));
    expect(await lab.on(1, `cat ${PKI}/apiserver.crt; systemctl stop command`)).toBe(before);
    expect(await timerRuns(1)).toMatch(/Renewed the certificates, and restarted the control plane/);
    await lab.on(1, 'cp /root/lease /var/lib/keelson/lease');
    expect(await served(1, 6443)).toBe(
      await lab.on(1, `openssl x509 -noout -serial -checkend 9999999 -in ${PKI}/apiserver.crt | head -n 1`),
    );
    expect((await processIds(1))['kube-scheduler']).not.toBe(processes['kube-scheduler']);
    expect((await report('--fail-if-due')).code).toBe(0);
  });

  test("a calendar from the command line outlives apply, and the inventory's goes with its setting", async () => {
    const byHand = ['--yes', '-e', '{"auto_renew_certificates": false}', ...inventory];
    expect((await keelson.run('certs', 'schedule', '--off', '--yes', ...inventory)).code).toBe(2);
    expect((await keelson.plan(...byHand.slice(1))).changes.at(-1)?.action).toBe('delete the renewal schedule');
    await keelson.succeed('certs', 'schedule', '--calendar', 'monthly', ...byHand);
    expect((await keelson.plan(...byHand.slice(1))).changes).toEqual([]);
    await keelson.succeed('certs', 'schedule', '--off', ...byHand);
    expect((await report()).schedule).toBeUndefined();
    expect(await lab.on(1, "find /etc/systemd /usr/local/bin -name 'keelson-renew*'")).toBe('');
  });
});

describe('renewal and rotation, with stacked etcd', () => {
  const layout = { controlPlanes: [1, 2, 3], workers: [4], vars: { auto_renew_certificates: true } };
  const [controlPlanes, hosts] = [layout.controlPlanes, hostsOf(layout)];

  test('apply makes the schedule and the timers, and nothing is due on a new cluster', async () => {
    await install(layout);
    expect(keelson.printed).toMatch(/A schedule fires only while a server and a worker run/);
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
    expect(await lab.on(2, 'systemctl is-enabled keelson-renew-certificates.timer')).toBe('enabled\n');
    expect(await timerRuns(2)).toMatch(/No certificate ends within two weeks/);

    const { code, certificates, schedule } = await report('--fail-if-due');
    expect([code, schedule.calendar]).toEqual([0, 'Mon *-*-* 03:00:00']);
    expect(certificates.filter(({ host }) => host === 'node1').map(({ path }) => path)).toEqual(
      expect.arrayContaining([`${PKI}/etcd/peer.crt`, '/etc/kubernetes/admin.conf', KUBELET_CLIENT]),
    );
    const { stdout } = await keelson.succeed('certs', 'renew', '--yes', '--json', ...inventory);
    expect(JSON.parse(stdout).plan.changes).toEqual([]);
  });

  test('the schedule renews what is due through a kill -9, and a probe of the API sees no failure', async () => {
    withJournals(controlPlanes);
    await Promise.all(controlPlanes.map((node) => shorten(node, '720h')));
    expect((await report('--fail-if-due')).code).toBe(1);
    const [before, processes] = [await serials(controlPlanes), await Promise.all(controlPlanes.map(processIds))];
    const stopProbe = await probeApi([4], controlPlanes);
    const often = ['-e', '{"auto_renew_certificates_systemd_calendar": "*:*:0/10"}'];
    await keelson.succeed('apply', '--yes', ...often, ...inventory);

    await apiServerIsAway(2);
    await keelson.crash();
    // Any changing command brings the worker back. This one finds the renewal in its way.
    const { code, output } = await keelson.run('certs', 'renew', '--force', '--yes', ...inventory);
    expect([code, output]).toEqual([
      2,
      expect.stringMatching(/Another operation holds these hosts: renewCertificates/),
    ]);
    const { client, close } = await connectEmbedded(keelson.home);
    const workflowId = /\(workflow (\S+)\)/.exec(output)?.[1] ?? '';
    const { plan, approvedBy } = await client.workflow.getHandle(workflowId).result().finally(close);

    const { passed, failed } = await stopProbe();
    expect([failed, passed > 50]).toEqual([[], true]);
    expect([plan.changes.map(({ host }) => host), approvedBy]).toEqual([['node1', 'node2', 'node3'], ['the schedule']]);
    expect((await serials(controlPlanes)).filter((serial) => before.includes(serial))).toEqual([]);
    for (const [index, now] of (await Promise.all(controlPlanes.map(processIds))).entries()) {
      const restarted = Object.keys(now).filter((name) => now[name] !== processes[index][name]);
      expect(restarted.sort()).toEqual(['kube-apiserver', 'kube-controller', 'kube-scheduler']);
    }
    const { changes } = JSON.parse((await keelson.succeed('apply', '--yes', '--json', ...inventory)).stdout).plan;
    expect(changes.map(({ action }) => action)).toEqual(['schedule certificate renewal for Mon *-*-* 03:00:00']);
    expect((await report('--fail-if-due')).code).toBe(0);
    await expectNothingLeft(hosts);
  });

  test('a cluster whose certificates have all expired comes back, through a kill -9', async () => {
    await expireAndRescue(layout);
    await keelson.record('renewCertificates', 'renew-expired');
  });

  test('the CAs are rotated through a kill -9 on each side of the approval, and a probe of the API sees no failure', async () => {
    await rotate(layout, `${PKI}/etcd/ca.crt`);
    await keelson.record('rotateCa', 'rotate-ca');
  });
});
