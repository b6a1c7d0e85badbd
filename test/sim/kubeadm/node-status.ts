/** What a kubelet tells the API: its Node, and a mirror of each static pod. */
import { same, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Api } from '../api/client.ts';
import type { Host } from '../host.ts';
import type { Process } from '../process.ts';
import { runtimeIsUp } from '../system/containerd.ts';
import { flagOf } from './flags.ts';
import { processOf, type StaticPod } from './static-pods.ts';

const MIRROR = 'kubernetes.io/config.mirror';
const NETWORKS = '/etc/cni/net.d';

/** Why it is not Ready, if it is not. */
export function complaintOf(host: Host): string | undefined {
  if (!runtimeIsUp(host)) return 'container runtime is down';
  if (host.disk.stat(NETWORKS) && host.disk.list(NETWORKS).some((name) => /\.(conf|conflist|json)$/.test(name))) return;
  return 'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady';
}

export function isServing(host: Host, pod: StaticPod): boolean {
  return (processOf(host, pod)?.readyAt ?? Infinity) <= Date.now();
}

function statusOf(host: Host, kubelet: Process, name: string): JsonObject {
  const complaint = complaintOf(host);
  const ready = complaint
    ? { status: 'False', reason: 'KubeletNotReady', message: complaint }
    : { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' };
  const addresses = (flagOf(kubelet, 'node-ip') ?? host.address).split(',');
  return {
    conditions: [{ type: 'Ready', ...ready }],
    addresses: [...addresses.map((address) => ({ type: 'InternalIP', address })), { type: 'Hostname', address: name }],
    nodeInfo: {
      ...{ kubeletVersion: `v${kubelet.version}`, architecture: 'amd64', operatingSystem: 'linux' },
      containerRuntimeVersion: `containerd://${host.running('containerd')?.version ?? 'Unknown'}`,
    },
  };
}

/** Labels and taints count only for a Node that is new. */
export function register(api: Api, host: Host, kubelet: Process, name: string): void {
  if (api.find('Node', name)) return;
  const listed = (flag: string): string[] => flagOf(kubelet, flag)?.split(',') ?? [];
  const labels = {
    ...{ 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' },
    ...Object.fromEntries(listed('node-labels').map((label) => label.split('=') as [string, string])),
  };
  const taints = listed('register-with-taints').map((taint) => {
    const [, key = '', value, effect = ''] = /^([^=:]+)(?:=([^:]*))?:(.*)$/.exec(taint) ?? [];
    return { key, effect, ...(value && { value }) };
  });
  const spec: JsonObject = taints.length > 0 ? { taints } : {};
  api.create({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels },
    spec,
    status: statusOf(host, kubelet, name),
  });
}

/** A Node that was deleted stays deleted until its kubelet starts again. */
export function report(api: Api, host: Host, kubelet: Process, node: string, pods: StaticPod[]): void {
  const [found, status] = [api.find('Node', node), statusOf(host, kubelet, node)];
  if (found === undefined) return;
  if (Object.keys(status).some((key) => !same(at(found, 'status', key), status[key])))
    api.patch('Node', node, undefined, { status });
  for (const mirror of api.list('Pod', { fields: `spec.nodeName=${node}` })) {
    const uid = at(mirror, 'metadata', 'annotations', MIRROR);
    if (uid && !pods.some((pod) => pod.uid === uid)) api.delete('Pod', mirror.metadata.name, mirror.metadata.namespace);
  }
  for (const pod of pods) {
    const { name, namespace, uid, manifest } = pod;
    const conditions = [{ type: 'Ready', status: isServing(host, pod) ? 'True' : 'False' }];
    if (same(at(api.find('Pod', name, namespace), 'status', 'conditions'), conditions)) continue;
    const annotations = { ...manifest.metadata.annotations, [MIRROR]: uid, 'kubernetes.io/config.hash': uid };
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name: node, controller: true }];
    api.put({
      ...{ apiVersion: 'v1', kind: 'Pod', spec: { ...manifest.spec, nodeName: node } },
      metadata: { ...manifest.metadata, name, namespace, annotations, ownerReferences },
      status: { phase: 'Running', podIP: host.address, conditions },
    });
  }
}
