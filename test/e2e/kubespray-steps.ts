// What is done to a cluster of Kubespray's, whoever laid it out. Each step takes the hosts as the one before left them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, afterEach, expect, test } from 'vitest';
import { expectNoSecrets, expectPodsToTalk, get, keyMaterial, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { connectPods } from './kubespray-layout.ts';
import { lab, until } from './lab.ts';
import { showJournalsOnFailure } from './members.ts';

/** It runs Kubernetes 1.33.4 on node1 to node4, and node5 is blank. */
export interface KubesprayCluster {
  /** The inventory that it was built from, with these workers, and these variables on top. */
  inventory(workers: number[], vars: object): string;
  balancer: { manifest: string; config: string };
  /** Of node1 to node3, which are etcd's members. */
  controlPlanes: number[];
  stores: string[];
}

const MEMBERS = [1, 2, 3];
const onEach = (hosts: number[], script: string) => Promise.all(hosts.map((n) => lab.on(n, script)));
const processes = () => onEach([1, 2, 3, 4], "pgrep -l -x 'kubelet|containerd|etcd|kube-.*|coredns|nginx|haproxy'");
const flagOf = async (n: number, flag: string) =>
  new RegExp(`--${flag}=(\\S+)`).exec(await lab.on(n, 'pgrep -a kube-apiserver'))?.[1];

async function etcdctl(n: number, store: string, args: string) {
  const settings = `set -a; . /etc/etcd.env; . /etc/${store}.env; ETCDCTL_ENDPOINTS=$ETCD_ADVERTISE_CLIENT_URLS`;
  return JSON.parse(await lab.on(n, `${settings}; etcdctl -w json ${args}`));
}

async function members(through: number, store: string): Promise<string[]> {
  const listed = await etcdctl(through, store, 'member list');
  return listed.members.map(({ name }) => name.replace(/-events$/, '')).sort();
}

/** Those that Kubespray made. A Deployment's generation leaves out what its controller writes. */
async function dnsObjects(): Promise<object[]> {
  const { items } = await get(2, '-n kube-system deployment,service,configmap coredns');
  return items.map(({ metadata }) => ({ uid: metadata.uid, version: metadata.generation ?? metadata.resourceVersion }));
}

export function crossFromKubespray({ inventory, balancer, controlPlanes, stores }: KubesprayCluster): void {
  const keelson = new Keelson();
  afterAll(() => keelson.stop());
  afterEach(showJournalsOnFailure);

  const etcd = /etcd_version: (\S+)/.exec(readFileSync(lab.newerVars, 'utf8'))?.[1];
  const upgraded = (workers: number[], more: object = {}) => [
    '-i',
    inventory(workers, { kube_version: '1.34.3', etcd_version: etcd, etcd_max_wals: 7, ...more }),
  ];
  const expectEmptyPlan = async (args: string[]) => expect((await keelson.plan(...args)).changes).toEqual([]);

  test('it is adopted with no process restarted, and then there is nothing to do', async () => {
    const args = ['-i', inventory([4], {})];
    await until(
      'the cluster to settle',
      () => lab.on(1, 'kubectl wait --for=condition=Ready --all --all-namespaces --timeout=5s pods,nodes'),
      240,
    );
    const [before, dns] = [await processes(), await dnsObjects()];
    expect((await keelson.succeed('plan', ...args)).output).toContain('Kubespray');
    expect(await onEach([1, 2, 3, 4], 'ls /var/lib/keelson 2>/dev/null || true')).toEqual(['', '', '', '']);

    await keelson.succeed('adopt', '--yes', ...args);
    const { changes, problems } = await keelson.plan(...args);
    expect(changes).toEqual([]);
    const said = problems.map(({ message }) => message).join('\n');
    expect(said).toMatch(/stay as they were found.*coredns/);
    expect(said).toContain('ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK');
    expect(said).toContain('k8s-certs-renew.timer');
    expect(await processes()).toEqual(before);
    expect(await dnsObjects()).toEqual(dns);
    expectNoSecrets(await keelson.everythingKept(), await keyMaterial(1));
  });

  test('it is upgraded, and keeps what the inventory does not explain', async () => {
    const [dns, proxy] = [await dnsObjects(), await lab.on(4, `cat ${balancer.manifest} ${balancer.config}`)];
    await keelson.succeed('upgrade', '--yes', ...upgraded([4]));
    for (const node of Object.values(await nodes())) expect(node).toMatchObject({ ready: true, kubelet: 'v1.34.3' });
    for (const store of stores) {
      const statuses = await etcdctl(1, store, 'endpoint status --cluster');
      expect(statuses.map(({ Status }) => Status.version)).toEqual([etcd, etcd, etcd]);
      expect(await members(1, store)).toEqual(['etcd1', 'etcd2', 'etcd3']);
    }
    const environment = await lab.on(2, "tr '\\0' ' ' </proc/$(systemctl show -P MainPID etcd)/environ");
    expect(environment).toContain('ETCD_MAX_WALS=7');
    expect(environment).toContain('ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True');
    expect(await flagOf(2, 'apiserver-count')).toBe('3');
    expect(await lab.on(2, 'pgrep -a kube-scheduler')).toContain('--config=/etc/kubernetes/kubescheduler-config.yaml');
    expect(await lab.on(1, 'kubectl get --raw /api/v1/nodes/node4/proxy/configz')).toContain('/system.slice/kubelet');
    expect(await lab.on(4, `cat ${balancer.manifest} ${balancer.config}`)).toBe(proxy);
    expect(await lab.on(4, 'ls /etc/kubernetes/manifests | wc -l')).toBe('1\n');
    expect(await dnsObjects()).toEqual(dns);
    await expectEmptyPlan(upgraded([4]));
  });

  test('a worker joins', async () => {
    await connectPods(5);
    await keelson.succeed('scale', '--yes', ...upgraded([4, 5]));
    await expectPodsToTalk(5, 4);
    await lab.on(1, 'kubectl delete pod client server --wait=false');
    await expectEmptyPlan(upgraded([4, 5]));
  });

  test("its certificates are renewed, with root's kubeconfig, and etcd does not restart", async () => {
    const served = (port: number) =>
      `openssl s_client -connect 127.0.0.1:${port} </dev/null 2>/dev/null | openssl x509 -noout -serial`;
    const rootsOwn =
      "sed -n 's/.*client-certificate-data: //p' /root/.kube/config | base64 -d | openssl x509 -noout -serial";
    const serials = async () => {
      const lines = [await onEach(controlPlanes, `${served(6443)}; ${rootsOwn}`), await onEach(MEMBERS, served(2379))];
      return lines.flat().join('').trim().split('\n');
    };
    const [before, pids] = [await serials(), await onEach(MEMBERS, 'pgrep -x etcd')];
    await keelson.succeed('certs', 'renew', '--force', '--yes', ...upgraded([4, 5]));
    const after = await serials();
    expect(after).toHaveLength(2 * controlPlanes.length + MEMBERS.length);
    expect(after.filter((serial) => before.includes(serial))).toEqual([]);
    expect(await onEach(MEMBERS, 'pgrep -x etcd')).toEqual(pids);
    expect(await lab.on(2, 'kubectl --kubeconfig /root/.kube/config get --raw /readyz')).toBe('ok');
    expect(await lab.on(2, `readlink -f ${await flagOf(2, 'etcd-certfile')}`)).toMatch(/node-node2\.pem/);
  });

  test('the first control plane is removed, and the workers go on through the others', async () => {
    const args = upgraded([4, 5]);
    const proxy = await lab.on(4, "pgrep -o -x 'nginx|haproxy'");
    const others = Object.keys(await nodes(2)).filter((name) => name !== 'node1');
    await keelson.succeed('remove', 'node1', '--yes', ...args);
    for (const store of stores) expect(await members(2, store)).toEqual(['etcd2', 'etcd3']);
    const published = await lab.on(
      2,
      `kubectl -n kube-public get cm cluster-info -o jsonpath={.data.kubeconfig}
       kubectl -n kube-system get cm kubeadm-config -o jsonpath={.data} | grep -oE 'controlPlaneEndpoint: [0-9.]+|https://[0-9.]+'`,
    );
    expect(
      [published, await flagOf(2, 'etcd-servers'), await lab.on(4, `cat ${balancer.config}`)].join(),
    ).not.toContain(lab.address(1));
    expect(await lab.on(4, "pgrep -o -x 'nginx|haproxy'")).toBe(proxy);
    const left = `pgrep -l 'kube|etcd'; systemctl is-enabled etcd kubelet k8s-certs-renew.timer 2>/dev/null | grep -x enabled
      grep -rlsE 'PRIVATE KEY-----|client-key-data' /etc/kubernetes /etc/ssl/etcd /root/.kube; true`;
    expect(await lab.on(1, `set +e; ${left}`)).toBe('');

    const heard = async () => (await get(2, '-n kube-node-lease lease node4')).spec.renewTime;
    const last = await heard();
    await until('the kubelet of node4 to be heard', async () => (await heard()) !== last, 40);
    expect(Object.keys(await nodes(2))).toEqual(others);
    await expectEmptyPlan(args);
  });

  test("it comes back as a control plane of Keelson's, beside Kubespray's members", async () => {
    await connectPods(1);
    await keelson.succeed('scale', '--limit', 'node1', '--yes', ...upgraded([4, 5]));
    for (const store of stores) expect(await members(1, store)).toEqual(['etcd2', 'etcd3', 'node1']);
    expect(await lab.on(1, 'grep HEARTBEAT /etc/etcd.env')).toContain('250');
    expect(await lab.on(4, `cat ${balancer.config}`)).toContain(`${lab.address(1)}:6443`);
    await expectEmptyPlan(upgraded([4, 5]));
  });

  test('it is backed up, and CoreDNS and renewal are handed over', async () => {
    const args = upgraded([4, 5], { keelson_take_over: ['coredns', 'renewal'] });
    const store = ['--store', join(keelson.home, 'backups')];
    await keelson.succeed(
      'backup',
      ...store,
      '--recipient',
      await identityToRecipient(await generateIdentity()),
      ...args,
    );

    const { uid } = (await get(2, '-n kube-system service coredns')).metadata;
    await keelson.succeed('apply', '--yes', ...args);
    expect((await get(2, '-n kube-system service coredns')).metadata.uid).toBe(uid);
    const { template } = (await get(2, '-n kube-system deployment coredns')).spec;
    expect(template.metadata.annotations).toHaveProperty(['keelson.io/config-sha256']);
    const timers = 'systemctl is-active k8s-certs-renew.timer keelson-renew-certificates.timer || true';
    expect(await lab.on(2, timers)).toBe('inactive\nactive\n');
    await expectEmptyPlan(args);
  });
}
