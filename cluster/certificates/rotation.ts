/** Replacing the CAs: trust both, reissue everything from the new ones, drop the old. Each host records how far it is. */
import { inBatches } from '../batches.ts';
import { etcdAuthority, kubeadmPair, type KeyPair } from '../etcd-layout.ts';
import { staticPodsOf } from '../images.ts';
import { KEELSON } from '../layout.ts';
import type { Change } from '../plan.ts';
import { isNode, type Peer } from '../scope.ts';
import type { ClusterSpec, HostSpec } from '../spec.ts';

/** Owed by every member from the start of a rotation to its end. */
export const ROTATION_DEBT = 'ca-rotation';

export const ROTATION = {
  folder: `${KEELSON.state}/ca-rotation`,
  /** The last stage that the host has finished. */
  stage: `${KEELSON.state}/ca-rotation/stage`,
  old: `${KEELSON.state}/ca-rotation/old`,
  new: `${KEELSON.state}/ca-rotation/new`,
} as const;

const STAGES = ['trust', 'reissue', 'drop'] as const;
export type RotationStage = (typeof STAGES)[number];

export interface Authority extends KeyPair {
  /** kubeadm's name for the phase that makes it. */
  name: 'ca' | 'front-proxy-ca' | 'etcd-ca';
  /** Whether this host holds its key. */
  signs: boolean;
}

export function authoritiesOn(cluster: ClusterSpec, host: Peer): Authority[] {
  const { controlPlane, etcd } = host.roles;
  const held: (Authority | false)[] = [
    isNode(host) && { name: 'ca', ...kubeadmPair('ca'), signs: controlPlane },
    controlPlane && { name: 'front-proxy-ca', ...kubeadmPair('front-proxy-ca'), signs: true },
    (controlPlane || etcd) && { name: 'etcd-ca', ...etcdAuthority(cluster), signs: etcd },
  ];
  return held.filter((one) => one !== false);
}

export interface Rotating {
  host: HostSpec;
  /** Whether it has been given the new CAs. */
  begun: boolean;
  finished?: RotationStage;
}

/** The hosts that still have a stage ahead of them. */
export interface StageWork {
  /** etcd's hosts come first, since they sign for the API servers. */
  core: string[];
  /** In batches. */
  workers: string[][];
}

export interface RotationWork extends Record<RotationStage, StageWork> {
  members: string[];
  /** Whether the first two stages are behind every host. */
  reissued: boolean;
}

const LINES: Record<RotationStage, Pick<Change, 'action' | 'reason'>> = {
  trust: { action: 'trust the new CAs beside the old', reason: 'stage 1 of 3' },
  reissue: { action: 'reissue its certificates from the new CAs', reason: 'stage 2 of 3' },
  drop: { action: 'stop trusting the old CAs', reason: 'stage 3 of 3, which has an approval of its own' },
};

function restartsOf(cluster: ClusterSpec, host: HostSpec, stage: RotationStage): string[] {
  const pods = staticPodsOf({ cluster, host }).filter((pod) => pod !== 'etcd');
  // etcd reads its own certificates at each handshake and its CAs only at its start. The kubelet is the other way round.
  const etcd = host.roles.etcd && stage !== 'reissue' ? ['etcd'] : [];
  return [...etcd, ...pods, ...(isNode(host) && stage !== 'trust' ? ['kubelet'] : [])];
}

export function planRotation(cluster: ClusterSpec, members: Rotating[]): { changes: Change[]; work: RotationWork } {
  // Hosts forget a rotation only once all have finished it.
  const ending = members.some(({ finished }) => finished === 'drop');
  const progress = ({ begun, finished }: Rotating): number =>
    ending && !begun ? STAGES.length : STAGES.findIndex((stage) => stage === finished) + 1;
  const ahead = (stage: RotationStage): HostSpec[] =>
    members.filter((member) => progress(member) <= STAGES.indexOf(stage)).map(({ host }) => host);
  const workOf = (stage: RotationStage): StageWork => {
    const isCore = ({ roles }: HostSpec): boolean => roles.controlPlane || roles.etcd;
    const core = ahead(stage).filter(isCore);
    const workers = ahead(stage).filter((host) => !isCore(host));
    return {
      core: core.sort((a, b) => Number(b.roles.etcd) - Number(a.roles.etcd)).map(({ name }) => name),
      workers: inBatches(
        workers.map(({ name }) => name),
        stage === 'trust' ? ['100%'] : cluster.rollout.workerBatches,
      ),
    };
  };
  const linesOf = (stage: RotationStage): Change[] =>
    ahead(stage).map((host) => ({ host: host.name, ...LINES[stage], restarts: restartsOf(cluster, host, stage) }));

  const reissued = ahead('reissue').length === 0;
  const restarts = [...(cluster.kubeProxy ? ['kube-proxy'] : []), ...(cluster.dns.deploy ? ['coredns'] : [])];
  const publishing = { host: 'cluster', action: 'publish both CAs', reason: LINES.trust.reason, restarts };
  const closing = {
    host: 'cluster',
    action: 'publish the new CA alone, and delete the old keys',
    reason: LINES.drop.reason,
  };
  return {
    changes: [
      ...linesOf('trust'),
      ...(reissued ? [] : [publishing]),
      ...linesOf('reissue'),
      ...linesOf('drop'),
      closing,
    ],
    work: {
      members: members.map(({ host }) => host.name),
      reissued,
      trust: workOf('trust'),
      reissue: workOf('reissue'),
      drop: workOf('drop'),
    },
  };
}
