/** The checks that find what an earlier run left, or a host that is not prepared. */
import { runtimeIsUp } from '../system/containerd.ts';
import type { Configuration } from './configuration.ts';
import { CONTROL_PLANE } from './manifests.ts';
import { fail, MANIFESTS, ROOT, type Run } from './run.ts';

/** With no complaint, it has passed. */
export type Check = [name: string, complaint: string | false];

const named = (kind: string, path: string): string => `${kind}-${path.replaceAll('/', '-')}`;

function portIsFree({ host }: Run, port: number): Check {
  const taken = [...host.processes.values()].some(({ ports }) => ports.includes(port));
  return [`Port-${port}`, taken && `Port ${port} is in use`];
}

function fileIsAbsent(run: Run, path: string): Check {
  return [named('FileAvailable', path), run.text(path) !== undefined && `${path} already exists`];
}

function folderIsEmpty(run: Run, path: string): Check {
  return [named('DirAvailable', path), run.list(path).length > 0 && `${path} is not empty`];
}

export function nodeChecks(run: Run): Check[] {
  const forwarding = '/proc/sys/net/ipv4/ip_forward';
  return [
    ['CRI', !runtimeIsUp(run.host) && 'could not connect to the container runtime'],
    [
      named('FileContent', forwarding),
      run.text(forwarding)?.trim() !== '1' && `${forwarding} contents are not set to 1`,
    ],
    portIsFree(run, 10250),
  ];
}

export function joinChecks(run: Run, isControlPlane: boolean): Check[] {
  const files = ['kubelet.conf', 'bootstrap-kubelet.conf', ...(isControlPlane ? [] : ['pki/ca.crt'])];
  return [...files.map((name) => fileIsAbsent(run, `${ROOT}/${name}`)), ...nodeChecks(run)];
}

export function controlPlaneChecks(run: Run, { cluster, node }: Configuration): Check[] {
  const { local } = cluster.etcd;
  const ports = [node.localAPIEndpoint.bindPort, 10259, 10257, ...(local ? [2379, 2380] : [])];
  const pods = [...CONTROL_PLANE.map((part) => `kube-${part}`), 'etcd'];
  return [
    ...ports.map((port) => portIsFree(run, port)),
    ...pods.map((pod) => fileIsAbsent(run, `${MANIFESTS}/${pod}.yaml`)),
    ...(local ? [folderIsEmpty(run, local.dataDir)] : []),
  ];
}

export function enforce(run: Run, checks: Check[], ignored: string[] = []): void {
  const waived = ignored.map((name) => name.toLowerCase());
  const errors: string[] = [];
  for (const [name, complaint] of checks.filter(([, one]) => one)) {
    if (waived.includes('all') || waived.includes(name.toLowerCase()))
      run.call.err(`\t[WARNING ${name}]: ${complaint}\n`);
    else errors.push(`\t[ERROR ${name}]: ${complaint}`);
  }
  if (errors.length > 0) fail(['[preflight] Some fatal errors occurred:', ...errors].join('\n'));
}
