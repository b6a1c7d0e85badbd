/** etcd as a systemd service. Nothing here names another member, so a change of membership restarts none. */
import ipaddr from 'ipaddr.js';
import { hostPort } from '../endpoints.ts';
import { clientUrl, clientUrls, EVENTS_STORE, loopbackUrl, mainStore } from '../etcd-layout.ts';
import { memberName, peerUrl, servicePair, storesOf, type EtcdStore, type KeyPair } from '../etcd-layout.ts';
import type { Peer, Scope } from '../scope.ts';
import type { ClusterSpec, HostFile, HostSpec } from '../spec.ts';
import { command, environmentFile, unitFile } from './unit.ts';

/** The inventory's flags that two processes on one host cannot share. */
const MAIN_STORE_ONLY = /^(name|data-dir|wal-dir|listen-.*|.*advertise-.*)$/;

function variablesOf(flags: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(flags).map(([flag, value]) => [`ETCD_${flag.toUpperCase().replaceAll('-', '_')}`, value]),
  );
}

export function settingsFile(cluster: ClusterSpec, host: HostSpec, store: EtcdStore): HostFile {
  const [ca, member, admin] = [
    servicePair('ca'),
    servicePair(`member-${host.name}`),
    servicePair(`admin-${host.name}`),
  ];
  const listening = (port: number): string => `https://${hostPort(host.addresses[0] ?? host.accessAddress, port)}`;
  const tls = (prefix: string): Record<string, string> => ({
    [`${prefix}trusted-ca-file`]: ca.certificate,
    [`${prefix}cert-file`]: member.certificate,
    [`${prefix}key-file`]: member.key,
    [`${prefix}client-cert-auth`]: 'true',
  });
  const given = Object.entries(host.settings.etcd?.flags ?? {}).filter(
    ([flag]) => store.name === 'etcd' || !MAIN_STORE_ONLY.test(flag),
  );
  const flags = {
    name: memberName(host, store),
    'data-dir': store.dataDir,
    'listen-client-urls': `${listening(store.clientPort)},${loopbackUrl(host, store)}`,
    'advertise-client-urls': clientUrl(host, store),
    'listen-peer-urls': listening(store.peerPort),
    'initial-advertise-peer-urls': peerUrl(cluster, host, store),
    // A member that has lost its data must fail, and not serve an empty cluster of its own.
    'initial-cluster-state': 'existing',
    ...tls(''),
    ...tls('peer-'),
    ...Object.fromEntries(given),
  };
  const forEtcdctl = {
    ETCDCTL_ENDPOINTS: loopbackUrl(host, store),
    ETCDCTL_CACERT: ca.certificate,
    ETCDCTL_CERT: admin.certificate,
    ETCDCTL_KEY: admin.key,
  };
  return { ...environmentFile(`/etc/${store.name}.env`, { ...variablesOf(flags), ...forEtcdctl }), sensitive: false };
}

/** It exists from the start of a join until the member votes. */
export function joinFilePath(store: EtcdStore): string {
  return `/etc/${store.name}.join.env`;
}

/** `members` are `name=peer URL`, the joining one among them. A cluster of one is a new cluster. */
export function joinFile(store: EtcdStore, clusterId: string, members: string[]): HostFile {
  return environmentFile(
    joinFilePath(store),
    variablesOf({
      'initial-cluster': members.join(','),
      'initial-cluster-state': members.length === 1 ? 'new' : 'existing',
      'initial-cluster-token': `${store.name}-${clusterId}`,
    }),
  );
}

export function etcdServiceFiles(cluster: ClusterSpec, host: HostSpec): HostFile[] {
  return storesOf(cluster).flatMap((store) => {
    const settings = settingsFile(cluster, host, store);
    // Not Type=notify: etcd reports only once it has a quorum, which would hold up the boot of a host.
    const unit = unitFile(`${store.name}.service`, {
      Unit: {
        Description: store.name === 'etcd' ? "etcd, Kubernetes' store" : "etcd for Kubernetes' events",
        Wants: 'network-online.target',
        After: 'network-online.target',
        RequiresMountsFor: store.dataDir,
        StartLimitIntervalSec: 0,
      },
      Service: {
        EnvironmentFile: [settings.path, `-${joinFilePath(store)}`],
        ExecStart: command([`${cluster.binDir}/etcd`]),
        Restart: 'always',
        RestartSec: 2,
        LimitNOFILE: 65536,
        OOMScoreAdjust: -999,
      },
      Install: { WantedBy: 'multi-user.target' },
    });
    return [settings, unit];
  });
}

export interface ServiceCertificate extends KeyPair {
  subject: string;
  /** In the syntax of `openssl x509 -extfile`. */
  extensions: string;
}

/** What a host holds of etcd's certificates: two for a member, and one for an API server. */
export function serviceCertificates(host: Peer, moreNames: string[] = []): ServiceCertificate[] {
  const names = new Set([
    'localhost',
    host.nodeName,
    '127.0.0.1',
    '::1',
    ...host.addresses,
    host.accessAddress,
    ...moreNames,
  ]);
  const altNames = [...names].map((name) => `${ipaddr.isValid(name) ? 'IP' : 'DNS'}:${name}`).join(',');
  const certificate = (use: string, ...extensions: string[]): ServiceCertificate => ({
    ...servicePair(`${use}-${host.name}`),
    // X.509 allows a common name no more than this.
    subject: `/CN=${`etcd-${use}-${host.nodeName}`.slice(0, 64)}`,
    extensions: [
      'basicConstraints=critical,CA:FALSE',
      'keyUsage=critical,digitalSignature,keyEncipherment',
      'authorityKeyIdentifier=keyid',
      ...extensions,
    ].join('\n'),
  });
  const client = 'extendedKeyUsage=clientAuth';
  return [
    ...(host.roles.etcd
      ? [certificate('member', `${client},serverAuth`, `subjectAltName=${altNames}`), certificate('admin', client)]
      : []),
    ...(host.roles.controlPlane ? [certificate('node', client)] : []),
  ];
}

/** The API server's flags that name the members. A stacked member's API server talks to that member alone. */
export function etcdServerFlags({ cluster, etcdHosts }: Pick<Scope, 'cluster' | 'etcdHosts'>): Record<string, string> {
  if (cluster.etcd.deployment === 'stacked') return {};
  return {
    'etcd-servers': clientUrls(etcdHosts, mainStore(cluster)).join(','),
    ...(cluster.etcd.eventsCluster && {
      'etcd-servers-overrides': `/events#${clientUrls(etcdHosts, EVENTS_STORE).join(';')}`,
    }),
  };
}
