/** The certificates that a host holds, and when they end. */
import { posix } from 'node:path';
import { ETCD_PKI } from '../etcd-layout.ts';
import { KUBERNETES } from '../layout.ts';

export const KUBELET_PKI = `${KUBERNETES.kubeletDir}/pki`;
export const KUBELET_CLIENT = `${KUBELET_PKI}/kubelet-client-current.pem`;

/** kubeadm's names for what it renews, each with its file. */
export const KUBEADM_CERTIFICATES = {
  apiserver: `${KUBERNETES.pki}/apiserver.crt`,
  'apiserver-kubelet-client': `${KUBERNETES.pki}/apiserver-kubelet-client.crt`,
  'apiserver-etcd-client': `${KUBERNETES.pki}/apiserver-etcd-client.crt`,
  'front-proxy-client': `${KUBERNETES.pki}/front-proxy-client.crt`,
  'etcd-server': `${KUBERNETES.pki}/etcd/server.crt`,
  'etcd-peer': `${KUBERNETES.pki}/etcd/peer.crt`,
  'etcd-healthcheck-client': `${KUBERNETES.pki}/etcd/healthcheck-client.crt`,
  'admin.conf': KUBERNETES.adminKubeconfig,
  'super-admin.conf': `${KUBERNETES.root}/super-admin.conf`,
  'controller-manager.conf': `${KUBERNETES.root}/controller-manager.conf`,
  'scheduler.conf': `${KUBERNETES.root}/scheduler.conf`,
} as const;

/** `etcd` is for etcd as a service. `other` is a file that somebody else put among the cluster's. */
export type CertificateKind = 'authority' | 'control-plane' | 'etcd' | 'kubelet-client' | 'kubelet-serving' | 'other';

export interface HostCertificate {
  /** The file that holds it, which may be a kubeconfig. */
  path: string;
  kind: CertificateKind;
  subject: string;
  issuer: string;
  serial: string;
  /** In ISO 8601. A file that holds no readable certificate counts as having ended in 1970, and is `damaged`. */
  expires: string;
  starts: string;
  damaged?: true;
}

/** With `holder`, the copies that Kubespray keeps of other hosts' certificates for etcd count as somebody else's. */
export function kindOf(path: string, holder?: string): CertificateKind {
  const inPki = posix.relative(KUBERNETES.pki, path);
  if (['ca.crt', 'front-proxy-ca.crt', 'etcd/ca.crt'].includes(inPki) || path === `${ETCD_PKI}/ca.pem`) {
    return 'authority';
  }
  if (Object.values<string>(KUBEADM_CERTIFICATES).includes(path)) return 'control-plane';
  if (path.startsWith(`${ETCD_PKI}/`)) {
    const owner = /^(?:member|admin|node)-(.+)\.pem$/.exec(posix.basename(path))?.[1];
    return holder === undefined || (owner ?? holder) === holder ? 'etcd' : 'other';
  }
  if (path === KUBELET_CLIENT || path === KUBERNETES.kubeletKubeconfig) return 'kubelet-client';
  return path.startsWith(`${KUBELET_PKI}/`) ? 'kubelet-serving' : 'other';
}

/** Nothing checks the date of a kubelet's self-signed certificate, and nothing of the cluster's reads an `other`. */
export function matters({ kind, path }: HostCertificate): boolean {
  return kind !== 'other' && path !== `${KUBELET_PKI}/kubelet.crt`;
}

/** Negative once it has ended. `now` is in milliseconds. */
export function daysLeft({ expires }: Pick<HostCertificate, 'expires'>, now: number): number {
  return (Date.parse(expires) - now) / 86_400_000;
}

/** The first to end, of those whose end would hurt. */
export function nearestExpiry<T extends HostCertificate>(certificates: T[]): T | undefined {
  return certificates.filter(matters).toSorted((a, b) => a.expires.localeCompare(b.expires))[0];
}

/** What `inspectCertificates` finds. */
export interface CertificateReport {
  certificates: (HostCertificate & { host: string; daysLeft: number; due: boolean })[];
  unreachable: { host: string; reason: string }[];
  /** A rotation of the CAs has begun and not ended. */
  rotating: boolean;
  schedule?: { calendar: string; paused: boolean; nextRun?: string };
}
