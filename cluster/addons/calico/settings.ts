import type { JsonObject } from '../../json.ts';
import type { Input } from '../addon.ts';
import type { Image } from '../patch.ts';

export type Encapsulation = 'Always' | 'CrossSubnet' | 'Never';

export type Environment = Record<string, string | number | boolean | undefined>;

export interface Pool {
  name: string;
  cidr: string;
  /** Absent when the inventory names none. */
  blockSize?: number;
  ipipMode: Encapsulation;
  vxlanMode: Encapsulation;
  natOutgoing: boolean;
}

/** What sets one node apart in BGP. */
export interface Speaker {
  node: string;
  labels: Record<string, string>;
  asNumber?: number;
  /** Makes it a route reflector. */
  clusterId?: string;
}

export interface BgpSettings {
  mesh: boolean;
  port: number;
  asNumber?: number;
  advertised: { cluster: string[]; external: string[]; loadBalancer: string[] };
  /** The spec of each BGPPeer, by its name. */
  peers: Record<string, JsonObject>;
  speakers: Speaker[];
}

export interface CniSettings {
  name: string;
  hostLocal: boolean;
  logFile?: string;
  allowForwarding: boolean;
  features: JsonObject;
}

export interface NodeSettings {
  /** How each node finds its address, by family. */
  detection: { ipv4?: string; ipv6?: string };
  /** Whether hosts reach pods from the node's address. */
  routesFromNodeAddress: boolean;
  nftables: boolean;
  metricsPort?: number;
  environment: Environment;
  /** The user's own, which wins over all the rest. */
  extraEnvironment: Record<string, string>;
  nodeSelector: Record<string, string>;
  resources: JsonObject;
  probeSeconds: { liveness: number; readiness: number };
}

export interface TyphaSettings {
  replicas: number;
  secure: boolean;
  leastConnections: number;
  metricsPort?: number;
}

export interface ControllersSettings {
  logLevel: string;
  nodeSelector: Record<string, string>;
  tolerations: JsonObject[];
  resources: JsonObject;
}

export interface CalicoSettings {
  /** A mirror's `crds.yaml`, beside which the other manifests are. `{version}` is filled in. */
  crdsUrl?: string;
  images: Record<'node' | 'cni' | 'controllers' | 'typha' | 'apiServer' | 'ctl', Image>;
  datastore: 'kdd' | 'etcd';
  etcdEndpoints: string[];
  backend: 'bird' | 'vxlan' | 'none';
  /** One per address family. */
  pools: Pool[];
  /** 0 leaves it to Felix. */
  mtu: { pods: number; tunnels: number };
  /** Fields of the FelixConfiguration. */
  felix: JsonObject;
  /** Fields of the IPAMConfig. */
  ipam: JsonObject;
  bgp: BgpSettings;
  cni: CniSettings;
  node: NodeSettings;
  typha?: TyphaSettings;
  /** Absent where network policy is turned off. */
  controllers?: ControllersSettings;
  apiServer: boolean;
}

export type CalicoInput = Input<CalicoSettings>;

export function isIpv6({ cidr }: Pick<Pool, 'cidr'>): boolean {
  return cidr.includes(':');
}

export const LOCK_TIMEOUT_SECONDS = 10;
