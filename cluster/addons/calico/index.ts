import type { Addon } from '../addon.ts';
import { adding, container, edited, environment, images } from '../patch.ts';
import { apiServerEdits } from './api-server.ts';
import { check } from './checks.ts';
import { controllersEdits } from './controllers.ts';
import { filesOf } from './credentials.ts';
import { etcdEdits } from './etcd.ts';
import { CRD_VERSION, readsOf, agentVersion } from './live.ts';
import { imageOf, imagesOf, sourcesOf } from './manifests.ts';
import { nodeEdits } from './node.ts';
import { NODE } from './pods.ts';
import { asObject, nodeMarks, peeringNode, peerResources, sharedResources } from './resources.ts';
import type { CalicoSettings } from './settings.ts';
import { typhaEdits } from './typha.ts';

const calico: Addon<CalicoSettings> = {
  title: 'Calico',
  phase: 'network',
  defaultVersion: '3.32.1',
  images: imagesOf,
  sources: sourcesOf,
  reads: readsOf,
  files: filesOf,
  running: agentVersion,
  onRemoval:
    'Pods that it connected lose their network, and its routes and rules stay on each node until that reboots.',
  leftovers: ['10-calico.conflist', 'calico-kubeconfig', 'calico-tls'].map((name) => `/etc/cni/net.d/${name}`),
  check,
  // Its own resources go in with the rest and not after it, since no pod gets an address without a pool.
  objects: (input, upstream) => {
    const { datastore, ipam, typha, apiServer, node } = input.settings;
    const own = [
      ...peerResources(input),
      ...sharedResources(input),
      { kind: 'IPAMConfig', name: 'default', spec: ipam },
    ];
    return edited(
      upstream,
      images({
        node: imageOf(input, 'node'),
        cni: imageOf(input, 'cni'),
        'kube-controllers': imageOf(input, 'controllers'),
        typha: imageOf(input, 'typha'),
        apiserver: imageOf(input, 'apiServer'),
      }),
      ...nodeEdits(input),
      ...controllersEdits(input),
      ...(typha ? typhaEdits(input, typha) : []),
      ...(apiServer ? apiServerEdits(input) : []),
      ...(datastore === 'etcd' ? etcdEdits(input) : [adding(...own.map((one) => asObject(CRD_VERSION, one)))]),
      container(NODE, 'calico-node', { env: environment(node.extraEnvironment) }),
    );
  },
  amendments: nodeMarks,
  nodeOf: peeringNode,
};

export const CALICO_MODULES = { calico };
