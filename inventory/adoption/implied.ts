/** What a running cluster is, in the inventory's terms. On an adopted cluster this takes the place of defaults. */
import { dnsAddressOf } from '../../cluster/adoption/checks.ts';
import { PAUSE_FIELDS } from '../../cluster/adoption/components.ts';
import { byAddress } from '../../cluster/adoption/endpoints.ts';
import type { Found } from '../../cluster/adoption/found.ts';
import { certDirOf, isControlPlane, podFlag, runtimeSetting, runtimeTable } from '../../cluster/adoption/layout.ts';
import { flagsIn, sameMeaning } from '../../cluster/adoption/meaning.ts';
import type { Inheritance } from '../../cluster/adoption/record.ts';
import { origins } from '../../cluster/adoption/table.ts';
import type { LiveCluster } from '../../cluster/facts.ts';
import { isObject, same, type Json, type JsonObject } from '../../cluster/json.ts';
import { keyed } from '../../cluster/keyed.ts';
import { at, only } from '../../cluster/settings.ts';
import { liveParts, publishedEndpoint } from '../../cluster/shared-objects.ts';
import { liveImage } from '../../cluster/static-pods.ts';
import { contains, familyOf, parseEndpoint, parseRange } from '../addresses.ts';
import { impliedByKubespray } from './kubespray/implied.ts';
import { VARIABLES, type Name } from '../variables/table.ts';
import type { Consumer, Dialect } from '../variables/variable.ts';

type Implied = Partial<Record<Name, Json | undefined>>;

export interface Running {
  /** Among them a control plane. */
  hosts: Found[];
  live: Pick<LiveCluster, 'objects' | 'nodes'>;
  /** More addresses at which control planes are reached directly. */
  directAddresses?: string[];
}

interface Sighting extends Running {
  first: Found;
  nodes: Found[];
  config: JsonObject;
}

const PODS = {
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  scheduler: 'kube-scheduler',
} as const;

/** The repository and the tag. */
function split(image: Json | undefined): [string?, string?] {
  const [, repository, tag] = /^(.+):([^:/@]+)(@.*)?$/.exec(String(image ?? '').replace(/@.*/, '')) ?? [];
  return [repository, tag];
}

function ranges({ config }: Sighting): Implied {
  const of = (field: string, family: string): string | undefined =>
    String(at(config, 'networking', field) ?? '')
      .split(',')
      .find((range) => parseRange(range)?.family === family);
  return {
    ipv4_stack: of('serviceSubnet', 'ipv4') !== undefined,
    ipv6_stack: of('serviceSubnet', 'ipv6') !== undefined,
    kube_service_addresses: of('serviceSubnet', 'ipv4'),
    kube_service_addresses_ipv6: of('serviceSubnet', 'ipv6'),
    kube_pods_subnet: of('podSubnet', 'ipv4'),
    kube_pods_subnet_ipv6: of('podSubnet', 'ipv6'),
  };
}

function dns({ first, live, config }: Sighting): Implied {
  const [server = ''] = [first.seen.kubeletConfig.clusterDNS ?? []].flat().map(String);
  const services = String(at(config, 'networking', 'serviceSubnet'))
    .split(',')
    .map(parseRange);
  const isService = familyOf(server) && services.some((range) => range && contains(range, server));
  const cached = /^(169\.254\.|fd00::)/.test(server) && !isService;
  const coredns = keyed(live.objects['Deployment/coredns'] ?? {});
  const [repository, tag] = split(at(coredns, 'spec', 'template', 'spec', 'containers', '[coredns]', 'image'));
  return {
    dns_domain: at(config, 'networking', 'dnsDomain'),
    skydns_server: dnsAddressOf(live) ?? (isService ? server : undefined),
    deploy_coredns: repository !== undefined,
    enable_nodelocaldns: cached,
    nodelocaldns_ip: cached ? server : undefined,
    coredns_image_repo: repository,
    coredns_image_tag: tag,
  };
}

/** The address that the host's own file gives a name. A host that joins needs that line too. */
function addressInHosts({ files }: Found, name: string): string | undefined {
  const lines = (files['/etc/hosts'] ?? '').split('\n').map((line) => line.replace(/#.*/, '').trim().split(/\s+/));
  const usable = lines.filter(([address = '']) => familyOf(address) && !/^(127\.|::1$)/.test(address));
  return usable.find(([, ...names]) => names.includes(name))?.[0];
}

function endpoints({ first, hosts, nodes, live, directAddresses = [] }: Sighting): Implied {
  const advertised = hosts.map((host) => podFlag(host, 'kube-apiserver', '--advertise-address'));
  const direct = [...advertised, ...directAddresses, ...live.nodes.flatMap(({ addresses }) => addresses), '127.0.0.1'];
  const published = parseEndpoint(byAddress(publishedEndpoint(live) ?? ''));
  const workers = nodes.filter((node) => !isControlPlane(node)).map(({ seen }) => seen.kubeletEndpoint);
  const used = [...workers, liveParts(live)['kube-proxy-pods'].endpoint].flatMap((one) => (one ? String(one) : []));
  const local = used.map((one) => parseEndpoint(byAddress(one))).find((one) => one?.host === '127.0.0.1');
  const isExternal = published !== undefined && !direct.includes(published.host);
  const addresses = new Set(isExternal ? nodes.map((node) => addressInHosts(node, published.host)) : []);
  const [address] = addresses.size === 1 ? addresses : [];
  return {
    apiserver_loadbalancer_domain_name: address && published?.host,
    kube_apiserver_port: Number(podFlag(first, 'kube-apiserver', '--secure-port') ?? 6443),
    loadbalancer_apiserver: isExternal
      ? { address: address ?? published.host, port: published.port ?? 443 }
      : undefined,
    loadbalancer_apiserver_localhost: local !== undefined,
    loadbalancer_apiserver_port: local?.port,
  };
}

function runtime({ first }: Sighting): Implied {
  const table = runtimeTable(first);
  const [repository] = split(runtimeSetting(table, ...PAUSE_FIELDS));
  return {
    containerd_storage_dir: table.root,
    containerd_state_dir: table.state,
    containerd_snapshotter: runtimeSetting(table, 'containerd.snapshotter', 'images.snapshotter'),
    pod_infra_image_repo: repository,
  };
}

/** Only where the keys are in the file that Keelson would name. Its backups then hold them, and a restore asks for them. */
function encryption({ first }: Sighting): Implied {
  if (
    podFlag(first, 'kube-apiserver', '--encryption-provider-config') !== `${certDirOf(first)}/secrets_encryption.yaml`
  )
    return {};
  const [rule] = [first.seen.encryptionConfig?.resources ?? []].flat();
  const [provider] = [at(rule, 'providers') ?? []].flat();
  const [algorithm = ''] = isObject(provider) ? Object.keys(provider) : [];
  if (!VARIABLES.get('kube_encryption_algorithm')?.kind.schema.safeParse(algorithm).success) return {};
  return {
    kube_encrypt_secret_data: true,
    kube_encryption_algorithm: algorithm,
    kube_encryption_resources: at(rule, 'resources'),
  };
}

function valuesOf({ hosts, nodes, live }: Sighting, consumer: Consumer, target: string): (Json | undefined)[] {
  const servers = hosts.filter(isControlPlane);
  if (consumer === 'kubelet') return nodes.map(({ seen }) => at(seen.kubeletConfig, ...target.split('.')));
  if (consumer === 'kubeProxy') return [at(liveParts(live)['kube-proxy'], ...target.split('.'))];
  if (consumer in PODS) return servers.map((one) => podFlag(one, PODS[consumer as keyof typeof PODS], `--${target}`));
  if (consumer !== 'etcd') return [undefined];
  // A service has its settings in its environment, where only its origin's files can show them.
  const variable = new RegExp(`^ETCD_${target.toUpperCase().replaceAll('-', '_')}="?([^"\\n]*)`, 'm');
  return hosts
    .filter((one) => one.commands.etcd ?? liveImage(one.seen, 'etcd'))
    .map((one) => podFlag(one, 'etcd', `--${target}`) ?? variable.exec(Object.values(one.files).join('\n'))?.[1]);
}

/** The defaults for programs' flags and fields that every host already has. */
function agreedDefaults(sighting: Sighting, dialect: Dialect): JsonObject {
  const agreed = [...VARIABLES].flatMap(([name, { sets, defaults }]) => {
    const value = defaults[dialect];
    if (sets === undefined || value === undefined) return [];
    const found = Object.entries(sets).flatMap(([consumer, target]) =>
      valuesOf(sighting, consumer as Consumer, target),
    );
    return found.every((one) => one !== undefined && sameMeaning([], value, one)) ? [[name, value]] : [];
  });
  return Object.fromEntries(agreed) as JsonObject;
}

/** Without `dialect`, nothing is said of the flags and fields that go straight to programs. */
function impliedVariables(running: Running, dialect?: Dialect): JsonObject {
  const first = running.hosts.find(isControlPlane) as Found;
  const parts = liveParts(running.live);
  const nodes = running.hosts.filter(({ commands }) => commands.kubelet);
  const sighting: Sighting = { ...running, first, nodes, config: parts['kubeadm-config'] };
  const verbosities = nodes.map(({ commands }) => Number(flagsIn(commands.kubelet ?? [])['--v'] ?? 0));
  const [etcd] = split(liveImage(first.seen, 'etcd'));
  const implied: Implied = {
    cluster_name: sighting.config.clusterName,
    kube_cert_dir: certDirOf(first),
    ...ranges(sighting),
    ...dns(sighting),
    ...endpoints(sighting),
    ...runtime(sighting),
    ...encryption(sighting),
    etcd_deployment_type: etcd ? 'kubeadm' : 'host',
    etcd_data_dir: podFlag(first, 'etcd', '--data-dir'),
    ...impliedByKubespray(running.hosts),
    etcd_image_repo: etcd,
    kubeadm_image_repo: split(liveImage(first.seen, 'kube-apiserver'))[0]?.replace(/\/kube-apiserver$/, ''),
    kube_proxy_remove: running.live.objects['DaemonSet/kube-proxy'] === undefined,
    kube_proxy_mode: parts['kube-proxy'].mode || 'iptables',
    kube_log_level: verbosities.every((one) => same(one, verbosities[0])) ? verbosities[0] : 0,
    ...(dialect && agreedDefaults(sighting, dialect)),
  };
  // A host's text must not become a template, nor a fault of the inventory.
  const usable = Object.entries(implied).filter(
    ([name, value]) =>
      value !== undefined &&
      !/\{[{%]|<sealed:/.test(JSON.stringify(value)) &&
      VARIABLES.get(name)?.kind.schema.safeParse(value).success,
  );
  return Object.fromEntries(usable) as JsonObject;
}

/** What a silent inventory would otherwise add to any cluster. */
const NOTHING_MORE: Implied = {
  ssl_ca_dirs: [],
  // The usual name is often a link to the host's own /etc/sysctl.conf.
  sysctl_file_path: '/etc/sysctl.d/99-zz-keelson.conf',
};

/** What Kubespray's defaults install, and other builders do not. */
const NOT_KUBESPRAY: Implied = { kube_network_plugin: 'cni', enable_dns_autoscaler: false, resolvconf_mode: 'none' };

const CERTIFICATE_FIELDS = [
  ...[['encryptionAlgorithm'], ['certificateValidityPeriod'], ['caCertificateValidityPeriod']],
  ...['serverCertSANs', 'peerCertSANs'].map((field) => ['etcd', 'local', field]),
];

export function inheritanceFrom(running: Running, dialect: Dialect): Inheritance {
  const first = running.hosts.find(isControlPlane) as Found;
  const recognised = origins().flatMap((origin) => {
    const remembered = origin.recognise(first);
    return remembered ? [{ ...origin, remembered }] : [];
  });
  const { name, builder = 'kubeadm' } = recognised.find((origin) => origin.builder) ?? {};
  const config = liveParts(running.live)['kubeadm-config'];
  const [etcd, tag] = split(liveImage(first.seen, 'etcd'));
  // Only v1beta4 has the first three, and a cluster that has them never speaks v1beta3 again.
  const fields = CERTIFICATE_FIELDS.filter((path) => at(config, ...path) !== undefined);
  return {
    builder,
    origins: Object.fromEntries(recognised.map((origin) => [origin.name, origin.remembered])),
    variables: {
      ...({ ...NOTHING_MORE, ...(name !== 'kubespray' && NOT_KUBESPRAY) } as JsonObject),
      ...impliedVariables(running, dialect),
    },
    clusterConfig: only(config, fields),
    mirrorOfEtcd: tag?.endsWith('-0') ? etcd : undefined,
  };
}
