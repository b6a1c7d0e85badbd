import { randomBytes } from 'node:crypto';
import { KUBERNETES } from '../../cluster/layout.ts';
import { Refused } from '../../cluster/problem.ts';
import { encryptionConfiguration } from '../../cluster/render/encryption.ts';
import { certificateNames } from '../../cluster/render/kubeadm.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { trustEtcd } from '../etcd/join.ts';
import { placeBalancer, updateBackends } from '../host/balancer.ts';
import { putPrivate, recordState } from '../host/files.ts';
import { forgetJob, runJob } from '../host/jobs.ts';
import { observe } from '../host/observe.ts';
import { here, remote, together, type NodeSession } from '../session.ts';
import { dropLoneKeys, kubeadm, writeKubeadmConfig } from './config.ts';
import { enrol, tidyUp } from './enrol.ts';

const JOB = 'kubeadm-init';

/** The plan said so too, but that may have been days ago. */
async function checkNoOtherCluster(session: NodeSession): Promise<void> {
  const others = session.controlPlanes.filter(({ name }) => name !== session.host.name);
  await together(
    others.map(async (peer) => {
      const found = await remote(session, peer).read(
        'look for a cluster',
        sh`ls ${KUBERNETES.kubeletKubeconfig} 2>/dev/null || true`,
      );
      if (found !== '') throw new Refused(`${peer.name} has joined a cluster since the plan was made. Plan again.`);
    }),
  );
}

function writeEncryptionConfig({ cluster: { encryption } }: NodeSession): Script {
  if (encryption === undefined) return sh``;
  const key = encryption.key ?? randomBytes(24).toString('base64');
  return putPrivate(KUBERNETES.encryptionConfig, toYaml(encryptionConfiguration(encryption, key)));
}

/** What a power cut leaves of a file that was never synced. kubeadm would stop at it, where it makes a missing one. */
function dropEmptyFiles({ cluster }: NodeSession): Script {
  return sh`find ${KUBERNETES.root} ${cluster.certDir} ${KUBERNETES.kubeletDir}/pki -type f -empty -delete 2>/dev/null || true`;
}

/** kube-vip needs an API that kubeadm has finished with, so kubeadm must not wait at an address of kube-vip's. */
function beforeKubeVip(scope: NodeScope): NodeScope {
  if (scope.host.settings.controlPlane?.kubeVip === undefined) return scope;
  const api = { ...scope.cluster.api, externalEndpoint: undefined, certificateNames: certificateNames(scope) };
  return { ...scope, cluster: { ...scope.cluster, api } };
}

export async function initCluster(session: NodeSession): Promise<void> {
  const host = here(session);
  const seen = await observe(session);
  if (seen.state === 'member') return tidyUp(session, forgetJob(JOB));
  if (seen.state === 'foreign')
    throw new Refused(`${host.name} has joined a cluster since the plan was made. Plan again.`);
  await runJob(host, {
    key: JOB,
    what: 'run kubeadm init',
    async prepare(last) {
      if (last === 'none') await checkNoOtherCluster(session);
      const encryption = seen.encryptionConfig ? sh`` : writeEncryptionConfig(session);
      await host.change(
        'configure kubeadm',
        sh`${[recordState(session, 'initialising'), encryption, writeKubeadmConfig(beforeKubeVip(session), seen)]}`,
      );
      await trustEtcd(session);
      await updateBackends(session, seen);
      await placeBalancer(session, seen);
      const init = kubeadm(
        session,
        'init',
        '--config',
        KUBERNETES.kubeadmConfig,
        '--skip-token-print',
        '--skip-certificate-key-print',
      );
      // Every phase keeps what an earlier run made. Only the preflight checks would object to finding it.
      const begun = seen.manifests['kube-apiserver'] ?? seen.manifests.etcd;
      const skipped = ['preflight', 'addon', 'show-join-command', ...session.cluster.kubeadm.skipPhases];
      return last === 'none'
        ? init
        : sh`${dropEmptyFiles(session)}; ${dropLoneKeys(session)}; ${init} ${begun ? ['--skip-phases', skipped.join(',')] : []}`;
    },
  });
  await enrol(session, forgetJob(JOB));
}
