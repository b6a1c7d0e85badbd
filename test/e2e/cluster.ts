// Questions about a cluster on the lab, asked without Keelson.
import { expect } from 'vitest';
import { lab, until } from './lab.ts';

export async function get(node: number, what: string) {
  return JSON.parse(await lab.on(node, `kubectl get ${what} -o json --request-timeout=10s`));
}

export function create(node: number, ...objects: object[]): Promise<string> {
  return lab.on(node, 'kubectl apply -f -', {
    stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
  });
}

export async function nodes(
  through = 1,
): Promise<Record<string, { ready: boolean; cordoned: boolean; kubelet: string; runtime: string }>> {
  return Object.fromEntries(
    (await get(through, 'nodes')).items.map(({ metadata, spec, status }) => [
      metadata.name,
      {
        ready: status.conditions.find(({ type }) => type === 'Ready')?.status === 'True',
        cordoned: spec.unschedulable === true,
        kubelet: status.nodeInfo.kubeletVersion,
        runtime: status.nodeInfo.containerRuntimeVersion,
      },
    ]),
  );
}

export function etcdctl(node: number, args: string): Promise<string> {
  const pki = '/etc/kubernetes/pki/etcd';
  return lab.on(node, `etcdctl --cacert ${pki}/ca.crt --cert ${pki}/server.crt --key ${pki}/server.key ${args}`);
}

export async function etcdMembers(through = 1): Promise<string[]> {
  const { members } = JSON.parse(await etcdctl(through, 'member list -w json'));
  return members.map(({ name, isLearner }) => `${name}${isLearner ? ' (learner)' : ''}`).sort();
}

/** The ids of the cluster's own processes on a host, by name. */
export async function processIds(node: number): Promise<Record<string, string>> {
  const listing = await lab.on(
    node,
    "pgrep -l -x 'kubelet|containerd|etcd|kube-.*|coredns'; pgrep -l -o -x 'nginx|haproxy' || true",
  );
  return Object.fromEntries(
    listing
      .trim()
      .split('\n')
      .map((line) => line.split(' ').reverse()),
  );
}

export async function runs(node: number, commandLine: string): Promise<boolean> {
  return (await lab.on(node, 'pgrep -a kubeadm || true')).includes(commandLine);
}

/** How often systemd has started one of Keelson's jobs since the host booted. */
export async function jobStarts(node: number, key: string): Promise<number> {
  return Number(await lab.on(node, `journalctl -b -o cat | grep -c '^Started keelson-${key}' || true`));
}

export async function expectNothingLeft(hosts: number[], through = 1): Promise<void> {
  expect(
    (await get(through, 'secrets -n kube-system --field-selector type=bootstrap.kubernetes.io/token')).items,
  ).toEqual([]);
  for (const host of hosts) {
    const leftovers = await lab.on(
      host,
      `find /etc /usr/local/bin /opt /var/lib/keelson -name '.*keelson*' -o -name discovery.conf -o -path '*/owed/*'
       tail -n +2 /var/lib/keelson/lease; iptables -S INPUT | grep tcp-reset || true`,
    );
    expect(leftovers, `on node${host}`).toBe('');
  }
}

/** Answers `hello` on port 8080, and keeps serving for a moment after it is told to leave. */
export const WEB_POD = {
  containers: [
    {
      name: 'web',
      image: 'registry.k8s.io/busybox:lab',
      command: ['sh', '-c', 'echo hello >/tmp/index.html; trap "sleep 4; exit" TERM; httpd -f -p 8080 -h /tmp & wait'],
      readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1, timeoutSeconds: 5 },
    },
  ],
};

export function webService(name: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] },
  };
}

/** A pod on one node fetches a page from a pod on another, by its Service's name. */
export async function expectPodsToTalk(client: number, server: number, through = 1): Promise<void> {
  const pod = (name: string, node: number) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: name } },
    spec: { ...WEB_POD, nodeName: `node${node}` },
  });
  await until('the API to take pods', () =>
    create(through, pod('client', client), pod('server', server), webService('server')),
  );
  const fetch = 'kubectl exec client -- timeout 4 wget -qO- http://server.default.svc.cluster.local';
  expect(await until('a pod to reach a Service', () => lab.on(through, fetch), 180)).toBe('hello\n');
}

/** Text that would give the cluster away, as it is on disk and as kubeconfigs encode it. */
export async function keyMaterial(node: number): Promise<string[]> {
  const keys = await lab.on(node, "find /etc/kubernetes/pki/ -name '*.key' -exec sed -n 3p {} ';'");
  const embedded = await lab.on(node, 'grep -h client-key-data /etc/kubernetes/*.conf | cut -c 200-260');
  return `${keys}${embedded}`.split('\n').filter(Boolean);
}

export function expectNoSecrets(text: string, secrets: string[]): void {
  expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
  expect(text.match(/PRIVATE KEY|client-key-data|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g)).toBeNull();
}
