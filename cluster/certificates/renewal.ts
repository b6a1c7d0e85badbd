/** Which hosts need new certificates. */
import { posix } from 'node:path';
import type { Observation } from '../facts.ts';
import type { StaticPod } from '../layout.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import { isNode } from '../scope.ts';
import type { ClusterSpec, HostSpec } from '../spec.ts';
import { daysLeft, type HostCertificate } from './expiry.ts';
import { KUBELET_DEBT, RENEWAL_DEBT } from './kubeadm.ts';

/** They read their client certificates only as they start. */
export const READERS_AT_START: StaticPod[] = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const AUTHORITY_NOTICE_DAYS = 365;

/** A member that answers. */
export interface Holder {
  host: HostSpec;
  certificates: HostCertificate[];
  owed: Observation['owed'];
}

export interface RenewalWork {
  /** Control planes and etcd hosts, in the order of their turns. */
  core: string[];
  /** Those of `core` with a certificate that has ended. None of them can restart until etcd's members trust each other. */
  lapsed: string[];
  kubelets: string[];
}

function describe(certificate: HostCertificate, now: number): string {
  const { path, expires, damaged } = certificate;
  const name = posix.basename(path);
  return damaged ? `${name} is damaged` : `${name} ${daysLeft(certificate, now) < 0 ? 'ended' : 'ends'} at ${expires}`;
}

function first(certificates: HostCertificate[], ...kinds: HostCertificate['kind'][]): HostCertificate | undefined {
  return certificates.filter(({ kind }) => kinds.includes(kind)).sort((a, b) => a.expires.localeCompare(b.expires))[0];
}

/** A kubelet replaces its own certificates with a tenth of their life left at the latest, and is left to do so. */
export function isDue(certificate: HostCertificate, withinDays: number, now: number): boolean {
  const life = daysLeft(certificate, Date.parse(certificate.starts));
  const window = certificate.kind.startsWith('kubelet') ? Math.min(withinDays, life / 10) : withinDays;
  return daysLeft(certificate, now) < window;
}

function checkAuthorities(holders: Holder[], now: number, findings: Findings): void {
  const all = holders.flatMap(({ certificates }) => certificates.filter(({ damaged }) => !damaged));
  const authority = first(all, 'authority');
  if (authority === undefined || daysLeft(authority, now) >= AUTHORITY_NOTICE_DAYS) return;
  if (daysLeft(authority, now) < 0) {
    findings.refuse(`The CA in ${authority.path} ended at ${authority.expires}, so nothing that it signs is accepted.`);
  } else {
    const message = `The CA in ${authority.path} ends at ${authority.expires}, and renewal does not extend it.`;
    findings.warn(message, 'Run `keelson certs rotate-ca` before then.');
  }
}

/** `now` is in milliseconds. `force` renews every control plane and etcd host, and still no kubelet that is not due. */
export function planRenewal(
  cluster: ClusterSpec,
  holders: Holder[],
  { now, force }: { now: number; force: boolean },
  findings: Findings,
): { changes: Change[]; work: RenewalWork } {
  const changes: Change[] = [];
  const work: RenewalWork = { core: [], lapsed: [], kubelets: [] };
  const whyDue = (certificate: HostCertificate | undefined, unfinished: boolean): string | undefined => {
    if (certificate && isDue(certificate, cluster.certificates.renewWithinDays, now)) return describe(certificate, now);
    return unfinished ? 'an earlier renewal was cut short' : undefined;
  };
  checkAuthorities(holders, now, findings);

  for (const { host, certificates, owed } of holders.filter((holder) => holder.host.selected)) {
    const { name, roles } = host;
    const nearest = first(certificates, 'control-plane', 'etcd');
    const reason = whyDue(nearest, owed.includes(RENEWAL_DEBT)) ?? (force ? 'it is forced' : undefined);
    if (nearest && reason && (roles.controlPlane || roles.etcd)) {
      const restarts = roles.controlPlane ? READERS_AT_START : undefined;
      changes.push({ host: name, action: 'renew its certificates', reason, restarts });
      work.core.push(name);
      if (daysLeft(nearest, now) < 0) work.lapsed.push(name);
    }

    const client = first(certificates, 'kubelet-client');
    const kubeletReason = client ? whyDue(client, owed.includes(KUBELET_DEBT)) : 'it has none';
    if (isNode(host) && kubeletReason) {
      const action = "renew the kubelet's client certificate";
      changes.push({ host: name, action, reason: kubeletReason, restarts: ['kubelet'] });
      work.kubelets.push(name);
    }
  }
  // Those that are down go first, so that one that still serves is not left without relief.
  work.core.sort((a, b) => Number(work.lapsed.includes(b)) - Number(work.lapsed.includes(a)));
  return { changes, work };
}
