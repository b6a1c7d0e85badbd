// What an operation leaves, as lines that two runs of it must share.
import { etcdMembers, get } from '../e2e/cluster.ts';
import { lab } from '../e2e/lab.ts';

const ON_A_HOST = `set +e; shopt -s nullglob
find /etc /usr/local /opt /tmp /root /home /var/tmp /var/lib/keelson /var/cache/keelson /var/lib/kubelet/pki \\
  ! -type d ! -path '/var/lib/keelson/jobs/*' ! -name output.log -printf '%p %m\\n'
grep -H '' /dev/null /etc/kubernetes/manifests/* /etc/systemd/system/{kubelet,containerd,keelson}*.{service,timer} \\
  /etc/containerd/config.toml /etc/cni/net.d/* /var/lib/kubelet/{config.yaml,kubeadm-flags.env}
cksum /dev/null /usr/local/bin/*
grep -o '"operation":"[^"]*"\\|"outcome":"[^"]*"' /var/lib/keelson/operations.log | paste - - | nl
ps -eo comm= | grep -xE 'kubelet|containerd|etcd|kube-.*|nginx'
ip route; true`;

/** kubectl's cache is on whichever control plane was asked, and a pod's route wherever it was scheduled. */
const BY_CHANCE = /\/\.kube\/cache\/| dev veth/;
/** kubeadm keeps a dated copy of what it replaces, and a kubelet of each certificate that it has had. */
const ONE_FOR_EACH_TRY = /\/etc\/kubernetes\/tmp\/|\/kubelet-client-TIME/;

/**
 * Names hold times and ids, and manifests hold digests of new certificates. Nodes get their pod subnets in the order
 * in which they happen to register, and kubeadm lists etcd's members in the order of their random ids.
 */
function steady(line: string): string {
  return line
    .replace(/\d{4}-?\d\d-?\d\d[T-][\d:.-]+Z?/g, 'TIME')
    .replace(/[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}/g, 'ID')
    .replace(/(?<=kubeadm-kubelet-config)\d+|(?<=value: )"?[0-9a-f]{16}"?$/, 'ID')
    .replace(/10\.233\.6\d\.0\/24|\d+(?= \d+ \S+keelson-routes$)/, 'SUBNET')
    .replace(/(?<=--initial-cluster=).*/, (members) => members.split(',').sort().join());
}

async function inTheApi(): Promise<string[]> {
  const { items } = await get(1, 'nodes,configmaps,secrets,daemonsets,deployments,services --all-namespaces');
  const objects = items.map(({ kind, metadata: { namespace, name, labels }, spec, status }) => {
    const about = kind === 'Node' ? [labels, spec.unschedulable, status.nodeInfo.kubeletVersion] : [];
    const images = spec?.template?.spec.containers.map(({ image }) => image) ?? [];
    return `${kind} ${namespace}/${name} ${JSON.stringify([...about, ...images])}`;
  });
  return [...objects, `etcd ${await etcdMembers()}`];
}

export async function endState(hosts: number[], hasApi: boolean): Promise<string[]> {
  const onHosts = await Promise.all(
    hosts.map(async (n) => (await lab.on(n, ON_A_HOST)).split('\n').map((line) => `node${n} ${line}`)),
  );
  return [...onHosts.flat(), ...(hasApi ? await inTheApi() : [])];
}

/** A line that is there twice is told from one that is there once. */
function comparable(lines: string[]): Set<string> {
  const found = new Set<string>();
  for (let line of lines.filter((one) => !BY_CHANCE.test(one)).map(steady)) {
    while (found.has(line) && !ONE_FOR_EACH_TRY.test(line)) line += ' again';
    found.add(line);
  }
  return found;
}

export function differences(expected: string[], found: string[]): { missing: string[]; extra: string[] } {
  const [before, after] = [expected, found].map(comparable);
  return {
    missing: [...before].filter((line) => !after.has(line)),
    extra: [...after].filter((line) => !before.has(line)),
  };
}
