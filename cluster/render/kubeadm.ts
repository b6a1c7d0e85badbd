import { posix } from 'node:path';
import ipaddr from 'ipaddr.js';
import { boundAddress, hostOf } from '../endpoints.ts';
import { API_SERVER_PAIR, clientUrls, etcdAuthority, mainStore } from '../etcd-layout.ts';
import { etcdTag } from '../images.ts';
import { merge, type Json, type JsonObject } from '../json.ts';
import { forKubeadm, V1BETA4 } from '../kubeadm-format.ts';
import { KUBERNETES, type StaticPod } from '../layout.ts';
import type { Machine } from '../machine.ts';
import { taintsOf } from '../node-metadata.ts';
import { criEndpoint } from '../runtimes/table.ts';
import type { NodeScope } from '../scope.ts';
import type { Flags, HostVolume } from '../spec.ts';
import { etcdServerFlags } from './etcd.ts';
import { needsCgroupV1Waiver } from './kubelet-config.ts';

/** Marks the join tokens that Keelson makes, so that it can find and delete them. */
export const TOKEN_DESCRIPTION = 'keelson';

export const SECTIONS = {
  etcd: 'etcd',
  'kube-apiserver': 'apiServer',
  'kube-controller-manager': 'controllerManager',
  'kube-scheduler': 'scheduler',
} as const;

/** What Keelson adds to kubeadm's own flags for a static pod. */
export function flagsOf(scope: NodeScope, pod: StaticPod): Flags {
  const { cluster, host } = scope;
  if (pod === 'etcd') return host.settings.etcd?.flags ?? {};
  const settings = host.settings.controlPlane;
  const given = settings?.[SECTIONS[pod]].flags ?? {};
  if (pod !== 'kube-apiserver') return given;
  return {
    // It keeps serving while kube-proxy learns that it is leaving, then ends its watches and does not wait to be killed.
    ...(!cluster.adopted && { 'shutdown-delay-duration': '2s', 'shutdown-watch-termination-grace-period': '2s' }),
    ...(settings?.bindAddress === undefined ? {} : { 'bind-address': settings.bindAddress }),
    ...(cluster.encryption ? { 'encryption-provider-config': `${cluster.certDir}/secrets_encryption.yaml` } : {}),
    ...etcdServerFlags(scope),
    ...given,
  };
}

export function volumesOf({ host }: NodeScope, pod: StaticPod): HostVolume[] {
  return pod === 'etcd' ? [] : (host.settings.controlPlane?.[SECTIONS[pod]].volumes ?? []);
}

export function normalName(name: string): string {
  return ipaddr.isValid(name) && name.includes(':') ? ipaddr.parse(name).toString() : name.toLowerCase();
}

/** The names that this API server answers to. Other control planes are not among them, so scaling reissues nothing. */
export function certificateNames({ cluster, host }: NodeScope): string[] {
  const { externalEndpoint, inClusterEndpoint, certificateNames: extra } = cluster.api;
  const endpoints = [externalEndpoint, inClusterEndpoint].flatMap((one) => (one === undefined ? [] : [hostOf(one)]));
  const own = [...host.addresses, host.accessAddress, boundAddress(host) ?? '127.0.0.1', host.nodeName];
  const login = ipaddr.isValid(host.login.address) ? [host.login.address] : [];
  const names = [
    ...new Set(['localhost', '127.0.0.1', '::1', ...own, ...login, ...endpoints, ...extra].map(normalName)),
  ];
  // An adopted certificate that lacks it gains it when a balancer needs it.
  const lacksLoopback = host.settings.adopted?.localAddress !== undefined && !cluster.api.localBalancer;
  return lacksLoopback && !extra.includes('127.0.0.1') ? names.filter((name) => name !== '127.0.0.1') : names;
}

function section(scope: NodeScope, pod: StaticPod): JsonObject {
  const extraArgs = Object.entries(flagsOf(scope, pod)).flatMap(([name, values]) =>
    [values].flat().map((value) => ({ name, value })),
  );
  const extraVolumes = volumesOf(scope, pod).map((volume) => ({ ...volume }));
  return { ...(extraArgs.length > 0 ? { extraArgs } : {}), ...(extraVolumes.length > 0 ? { extraVolumes } : {}) };
}

function etcdSection(scope: NodeScope): JsonObject {
  const { cluster, release, etcdHosts } = scope;
  if (cluster.etcd.deployment === 'host') {
    const { certificate: certFile, key: keyFile } = API_SERVER_PAIR;
    const caFile = etcdAuthority(cluster).certificate;
    return { external: { endpoints: clientUrls(etcdHosts, mainStore(cluster)), caFile, certFile, keyFile } };
  }
  return {
    local: {
      dataDir: cluster.etcd.dataDir,
      imageRepository: posix.dirname(cluster.images.etcd.repository),
      // kubeadm picks etcd's flags by this tag.
      imageTag: etcdTag(cluster, release.etcd),
      ...section(scope, 'etcd'),
    },
  };
}

/** One control plane's own. The cluster's copy holds what all of them share. */
export function clusterConfiguration(scope: NodeScope, endpoint: string, keptNames: string[] = []): JsonObject {
  const { cluster, release } = scope;
  const configuration = merge(
    {
      apiVersion: V1BETA4,
      kind: 'ClusterConfiguration',
      clusterName: cluster.name,
      kubernetesVersion: `v${release.kubernetes}`,
      controlPlaneEndpoint: endpoint,
      certificatesDir: cluster.certDir,
      imageRepository: cluster.images.kubernetesRepository,
      networking: {
        dnsDomain: cluster.dnsDomain,
        podSubnet: cluster.network.podSubnets.join(','),
        serviceSubnet: cluster.network.serviceSubnets.join(','),
      },
      // Keelson applies CoreDNS itself, and kubeadm must not write over it.
      dns: { disabled: true },
      proxy: { disabled: cluster.kubeProxy === undefined },
      etcd: etcdSection(scope),
      apiServer: { certSANs: [...certificateNames(scope), ...keptNames], ...section(scope, 'kube-apiserver') },
      controllerManager: section(scope, 'kube-controller-manager'),
      scheduler: section(scope, 'kube-scheduler'),
    },
    cluster.kubeadm.clusterConfig,
  );
  return forKubeadm(configuration, release.kubernetes);
}

export function waivedChecks({ cluster, host, release }: NodeScope, machine: Machine): string[] {
  const waived = [
    ...cluster.kubeadm.ignorePreflightErrors,
    ...(host.settings.system.disableSwap ? [] : ['Swap']),
    ...(needsCgroupV1Waiver(machine, release.kubernetes) ? ['SystemVerification'] : []),
    // The planner has checked etcd's version, and kubeadm's check fails whenever one member is down.
    ...(cluster.etcd.deployment === 'host' ? ['ExternalEtcdVersion'] : []),
    // Keelson checks the machine's size against the inventory's minimum, and puts static pods in place before a join.
    ...['NumCPU', 'Mem', 'DirAvailable--etc-kubernetes-manifests'],
    ...['apiserver', 'controller-manager', 'scheduler'].map(
      (name) => `FileAvailable--etc-kubernetes-manifests-kube-${name}.yaml`,
    ),
  ];
  // kubeadm refuses `all` together with anything else.
  return waived.some((check) => check.toLowerCase() === 'all') ? ['all'] : waived;
}

function nodeSettings(scope: NodeScope, machine: Machine): JsonObject {
  const { cluster, host } = scope;
  return {
    apiVersion: V1BETA4,
    nodeRegistration: {
      name: host.nodeName,
      criSocket: criEndpoint(host),
      taints: taintsOf(host).map((taint) => ({ ...taint })),
      ignorePreflightErrors: waivedChecks(scope, machine),
      // They are staged beforehand, under the inventory's names, which kubeadm does not always know.
      imagePullPolicy: 'Never',
    },
    patches: { directory: cluster.kubeadm.patchDir },
  };
}

function localApiEndpoint({ cluster, host }: NodeScope): Json {
  const advertiseAddress = host.settings.controlPlane?.advertiseAddress ?? host.addresses[0] ?? host.accessAddress;
  return { advertiseAddress, bindPort: cluster.api.port };
}

export function initConfiguration(scope: NodeScope, machine: Machine): JsonObject {
  const { skipPhases, initConfig } = scope.cluster.kubeadm;
  const configuration = merge(
    nodeSettings(scope, machine),
    {
      kind: 'InitConfiguration',
      localAPIEndpoint: localApiEndpoint(scope),
      // kubeadm insists on making one.
      bootstrapTokens: [{ description: TOKEN_DESCRIPTION, ttl: '10m0s' }],
      skipPhases: [...new Set([...skipPhases, 'addon', 'show-join-command'])],
    },
    initConfig,
  );
  return forKubeadm(configuration, scope.release.kubernetes);
}

/** `discoveryFile` is a kubeconfig with the cluster's CA, a live server and a join token. */
export function joinConfiguration(scope: NodeScope, machine: Machine, discoveryFile: string): JsonObject {
  const configuration: JsonObject = {
    ...nodeSettings(scope, machine),
    kind: 'JoinConfiguration',
    discovery: { file: { kubeConfigPath: discoveryFile } },
    caCertPath: `${KUBERNETES.pki}/ca.crt`,
    ...(scope.host.roles.controlPlane && {
      controlPlane: { localAPIEndpoint: localApiEndpoint(scope) },
      // These would follow the cluster's shared configuration. Keelson makes them from this host's own.
      skipPhases: ['download-certs', 'certs', 'control-plane'].map((phase) => `control-plane-prepare/${phase}`),
    }),
  };
  return forKubeadm(configuration, scope.release.kubernetes);
}

export function kubeconfig(endpoint: string, caPem: string, user: JsonObject): JsonObject {
  const cluster = {
    server: `https://${endpoint}`,
    'certificate-authority-data': Buffer.from(caPem).toString('base64'),
  };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'cluster', cluster }],
    users: [{ name: 'user', user }],
    contexts: [{ name: 'default', context: { cluster: 'cluster', user: 'user' } }],
    'current-context': 'default',
  };
}
