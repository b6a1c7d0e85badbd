// What the scenarios about joining and leaving hosts ask of the lab.
import { expect, type TestContext } from 'vitest';
import { lab, until } from './lab.ts';

export async function showJournalsOnFailure({ task }: TestContext): Promise<void> {
  if (task.result?.state !== 'fail') return;
  console.error(task.result.errors?.map(({ message }) => message.slice(-6000)).join('\n'));
  for (const node of [1, 2, 3, 4, 5, 6]) {
    const journal =
      "journalctl -n 12 -o cat -u 'etcd*' -u kubelet | cut -c -300; tail -n 15 /var/lib/keelson/jobs/*/log";
    console.error(`node${node}:\n${await lab.on(node, `${journal} || true`).catch(() => 'is not up')}`);
  }
}

/** Opens one connection through a worker's balancer. The result tells whether that same one is still open. */
export async function watchThroughBalancer(worker: number, through: number): Promise<() => Promise<boolean>> {
  const client = '/var/lib/kubelet/pki/kubelet-client-current.pem';
  // The bookmarks keep it from the balancer's idle timeout.
  const query = `watch=1&allowWatchBookmarks=true&fieldSelector=metadata.name=node${worker}`;
  const url = `https://127.0.0.1:6443/api/v1/nodes?${query}`;
  await lab.on(worker, `systemd-run --quiet --unit watch curl -sSfkN --cert ${client} -o /root/watch '${url}'`);
  await until('the watch to open', () => lab.on(worker, 'grep ADDED /root/watch'));
  return async () => {
    await lab.on(through, `kubectl label node node${worker} watched=to-the-end`);
    return until('the watch to hear', () => lab.on(worker, 'grep to-the-end /root/watch'), 10).then(
      Boolean,
      () => false,
    );
  };
}

/** No process, file, mount, route or rule of a cluster is left, but for the lease and the log of operations. */
export async function expectBlank(node: number): Promise<void> {
  const left = await lab.on(
    node,
    `set +e; pgrep -l 'kube|containerd|etcd|coredns|nginx|pause|httpd'
     find /etc/kubernetes /etc/cni /etc/containerd /etc/ssl/etcd /opt/cni /usr/local/bin /var/lib/etcd /var/lib/etcd-events \\
       /var/lib/kubelet /var/lib/containerd /var/lib/keelson /var/cache/keelson ! -type d ! -name 'lease*' ! -name operations.log 2>/dev/null | head -n 20
     find /etc -name '*keelson*' -o -name 'kubelet.service' -o -name 'containerd.service' -o -name 'etcd*.service' -o -name 'etcd*.env'
     grep -E 'kubelet/|containerd/|netns/' /proc/self/mounts; ip route | grep 10.233; iptables-save | grep -E 'KUBE|KEELSON'; true`,
  );
  expect(left, `on node${node}`).toBe('');
}
