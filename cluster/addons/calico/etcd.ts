/** Calico with its state in the cluster's etcd. A Job runs calicoctl there, since the Kubernetes API has no way in. */
import { canonical, isObject, merge, type JsonObject } from '../../json.ts';
import { find, refOf, stub } from '../objects.ts';
import { adding, listAt, object, type Edit } from '../patch.ts';
import { CONTROLLERS } from './controllers.ts';
import { etcdCredentials } from './credentials.ts';
import { ETCD_COPY, ETCD_SECRET, liveData, nodeRef, parsed } from './live.ts';
import { imageOf } from './manifests.ts';
import { NODE, restartingOn } from './pods.ts';
import { asObject, peerResources, sharedResources, type Resource } from './resources.ts';
import type { CalicoInput } from './settings.ts';

const VERSION = 'projectcalico.org/v3';
const JOB = 'Job/calico-configure';
const FOLDER = '/calico-resources';

const KEYS = {
  ETCD_CA_CERT_FILE: '/calico-secrets/etcd-ca',
  ETCD_CERT_FILE: '/calico-secrets/etcd-cert',
  ETCD_KEY_FILE: '/calico-secrets/etcd-key',
};

/** No node is Ready yet on a new cluster. One that is down or cordoned is not for the Job. */
const TOLERATED = [
  'node-role.kubernetes.io/control-plane',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'node.kubernetes.io/network-unavailable',
  'node.kubernetes.io/not-ready',
];

function earlier(input: CalicoInput, file: string): JsonObject[] {
  return listAt(parsed(liveData(input, ETCD_COPY, file)));
}

function isMember({ live }: CalicoInput, node: string): boolean {
  return find(live, nodeRef(node)) !== undefined;
}

/** A patch that takes all of these fields away. */
function undoing(fields: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, isObject(value) ? undoing(value) : null]),
  );
}

/** `calicoctl apply` would drop what others have set. So these set Keelson's fields, and unset those that it once had. */
function patchesOf(input: CalicoInput, shared: Resource[]): JsonObject[] {
  const before = earlier(input, 'patches.json');
  const { speakers } = input.settings.bgp;
  const nodes = before.filter(({ kind }) => kind === 'Node').map((one) => refOf(one).name);
  const own = speakers.filter(({ asNumber, clusterId }) => asNumber ?? clusterId).map(({ node }) => node);
  const ofNodes = [...new Set([...nodes, ...own])]
    .filter((name) => isMember(input, name))
    .sort()
    .map((name): Resource => {
      const { asNumber = null, clusterId = null } = speakers.find(({ node }) => node === name) ?? {};
      return { kind: 'Node', name, spec: { bgp: { asNumber, routeReflectorClusterID: clusterId } } };
    });
  return [...shared, ...ofNodes].map((resource) => {
    const last = before.find((one) => one.kind === resource.kind && refOf(one).name === resource.name)?.spec;
    return asObject(VERSION, { ...resource, spec: merge(isObject(last) ? undoing(last) : {}, resource.spec) });
  });
}

/** They stay on the list, since nothing tells whether the Job that deleted them ran to its end. */
function droppedPeers(input: CalicoInput): JsonObject[] {
  const names = ['dropped-peers.json', 'peers.json'].flatMap((file) => earlier(input, file).map(refOf));
  return [...new Set(names.map(({ name }) => name))]
    .filter((name) => !Object.hasOwn(input.settings.bgp.peers, name))
    .sort()
    .map((name) => stub({ apiVersion: VERSION, kind: 'BGPPeer', name }));
}

/** The image has no shell, so each command is a container, and each waits for the one before. */
function jobOf(input: CalicoInput, commands: string[][]): JsonObject {
  const { etcdEndpoints, controllers } = input.settings;
  const variables = { DATASTORE_TYPE: 'etcdv3', ETCD_ENDPOINTS: etcdEndpoints.join(','), ...KEYS };
  const steps = commands.map((args, index) => ({
    name: `${args[0]}-${index + 1}`,
    image: imageOf(input, 'ctl'),
    args: [...args, '--allow-version-mismatch'],
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
    volumeMounts: [
      { name: 'etcd-certs', mountPath: '/calico-secrets', readOnly: true },
      { name: 'resources', mountPath: FOLDER, readOnly: true },
    ],
  }));
  const spec: JsonObject = {
    hostNetwork: true,
    restartPolicy: 'OnFailure',
    priorityClassName: 'system-cluster-critical',
    automountServiceAccountToken: false,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    tolerations: [...TOLERATED.map((key) => ({ key, operator: 'Exists' })), ...(controllers?.tolerations ?? [])],
    securityContext: { runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534 },
    initContainers: steps.slice(0, -1),
    containers: steps.slice(-1),
    volumes: [
      { name: 'etcd-certs', secret: { secretName: ETCD_SECRET.name, defaultMode: 0o440 } },
      { name: 'resources', configMap: { name: ETCD_COPY.name } },
    ],
  };
  return {
    ...stub({ apiVersion: 'batch/v1', kind: 'Job', name: 'calico-configure', namespace: 'kube-system' }),
    spec: { backoffLimit: 1000, template: { spec } },
  };
}

function configuring(input: CalicoInput): Edit[] {
  const shared = sharedResources(input);
  const peers = peerResources(input).map((one) => asObject(VERSION, one));
  const [patches, dropped] = [patchesOf(input, shared), droppedPeers(input)];
  const files = {
    'settings.json': shared.map((one) => asObject(VERSION, one)),
    'peers.json': peers,
    'patches.json': patches,
    'dropped-peers.json': dropped,
  };
  const data = Object.fromEntries(Object.entries(files).map(([file, list]) => [file, canonical(list)]));
  const commands = [
    ['create', `--filename=${FOLDER}/settings.json`, '--skip-exists'],
    ...(peers.length > 0 ? [['apply', `--filename=${FOLDER}/peers.json`]] : []),
    ...patches.map((one) => ['patch', refOf(one).kind, refOf(one).name, `--patch=${canonical({ spec: one.spec })}`]),
    ...(dropped.length > 0 ? [['delete', `--filename=${FOLDER}/dropped-peers.json`, '--skip-not-exists']] : []),
  ];
  return [adding({ ...stub(ETCD_COPY), data }, jobOf(input, commands)), restartingOn(JOB, 'resources', data)];
}

export function etcdEdits(input: CalicoInput): Edit[] {
  const { etcdEndpoints, controllers } = input.settings;
  const { authority, certificate, key } = etcdCredentials(input);
  return [
    object('ConfigMap/calico-config', {
      data: {
        etcd_endpoints: etcdEndpoints.join(','),
        etcd_ca: KEYS.ETCD_CA_CERT_FILE,
        etcd_cert: KEYS.ETCD_CERT_FILE,
        etcd_key: KEYS.ETCD_KEY_FILE,
      },
    }),
    object(`Secret/${ETCD_SECRET.name}`, {
      data: null,
      stringData: { 'etcd-ca': authority, 'etcd-cert': certificate, 'etcd-key': key },
    }),
    ...(controllers ? [NODE, CONTROLLERS] : [NODE]).map((id) => restartingOn(id, 'etcd', [etcdEndpoints, authority])),
    ...configuring(input),
  ];
}
