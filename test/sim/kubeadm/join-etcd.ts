/** A joining control plane's member of the stacked etcd. */
import { at } from '../../../cluster/settings.ts';
import { connectEtcd, type Etcd } from '../etcd/client.ts';
import { withApi } from './cluster.ts';
import type { Configuration } from './configuration.ts';
import { ETCD_URL, writeEtcdPod } from './manifests.ts';
import { fail, type Run } from './run.ts';

function dial(run: Run, { cluster }: Configuration, endpoints: string[]): Etcd {
  const pem = (name: string): string => run.text(`${cluster.certificatesDir}/etcd/${name}.crt`) ?? '';
  return connectEtcd(run.host, endpoints, { ca: pem('ca'), certificate: pem('healthcheck-client') });
}

/** kubeadm finds etcd by its mirror pods, and then asks it for its members. */
async function voters(run: Run, configuration: Configuration): Promise<string[]> {
  const announced = await withApi(run, 'admin', (api) => {
    const pods = api.list('Pod', { namespace: 'kube-system', labels: 'component=etcd' });
    const urls = pods.map((pod) => String(at(pod, 'metadata', 'annotations', ETCD_URL)));
    return urls.length > 0 ? urls : fail('could not retrieve the list of etcd endpoints');
  });
  const members = await run.retry(120, () => dial(run, configuration, announced).members());
  return members.filter(({ isLearner }) => !isLearner).flatMap(({ clientURLs }) => clientURLs);
}

/** Every member has to answer, and not just most. */
export async function checkEtcd(run: Run, configuration: Configuration): Promise<void> {
  for (const url of await voters(run, configuration))
    await run.retry(120, () => dial(run, configuration, [url]).healthy() || fail(`etcd at ${url} is not healthy`));
}

export async function joinEtcd(run: Run, configuration: Configuration): Promise<void> {
  const { cluster, node } = configuration;
  const endpoints = await voters(run, configuration);
  const ask = <T>(use: (etcd: Etcd) => T): Promise<T> => run.retry(120, () => use(dial(run, configuration, endpoints)));
  const peer = `https://${node.localAPIEndpoint.advertiseAddress}:2380`;
  run.host.disk.makeFolders(cluster.etcd.local!.dataDir, 0o700);
  const own = await ask((etcd) => etcd.members().find(({ peerURLs }) => peerURLs[0] === peer) ?? etcd.add(peer, true));
  const members = (await ask((etcd) => etcd.members())).map(
    ({ id, name, peerURLs }) => `${id === own.id ? node.nodeRegistration.name : name || id}=${peerURLs[0]}`,
  );
  await run.begin('etcd-join/manifest');
  writeEtcdPod(run, configuration, members);
  await run.begin('etcd-join/promote');
  if (own.isLearner) await ask((etcd) => etcd.promote(own.id));
  await checkEtcd(run, configuration);
}
