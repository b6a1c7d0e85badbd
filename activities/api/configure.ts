/** Brings the objects that Keelson keeps in the API to the spec. */
import { externalEndpoint, inClusterEndpoint } from '../../cluster/endpoints.ts';
import type { LiveCluster } from '../../cluster/facts.ts';
import { firstCoredns, leavesCoredns } from '../../cluster/inherited-dns.ts';
import { merge, type JsonObject } from '../../cluster/json.ts';
import { keyed, unkeyed } from '../../cluster/keyed.ts';
import { forKubeadm } from '../../cluster/kubeadm-format.ts';
import { AUTOSCALER, corednsObjects, withReplicas } from '../../cluster/render/coredns.ts';
import { etcdMetricsObjects } from '../../cluster/render/etcd-metrics.ts';
import { QUICK_FAILOVER_ENVIRONMENT } from '../../cluster/render/kubelet-unit.ts';
import { at, compare, revise, type Applied } from '../../cluster/settings.ts';
import {
  configMapText,
  DOCUMENTS,
  ETCD_METRICS_OBJECTS,
  ENDPOINT_PARTS,
  liveParts,
  publishedEndpoint,
  wantedParts,
  withServer,
} from '../../cluster/shared-objects.ts';
import type { PartName, SharedScope } from '../../cluster/shared-objects.ts';
import { sh } from '../../cluster/shell.ts';
import { allFromYaml, toYaml } from '../../cluster/yaml.ts';
import { reviseKubeProxy } from '../adoption/kube-proxy.ts';
import type { Session } from '../session.ts';
import { Api, passes } from './kubectl.ts';
import { clusterRecord, configMap, readObjects } from './live-cluster.ts';

type SharedSession = Session & SharedScope;
type Live = Pick<LiveCluster, 'objects' | 'settings'>;

/** Keeps the published endpoint if its control plane is alive. A dead one would fail every join and kubeconfig. */
async function chooseEndpoint(session: SharedSession, api: Api, live: Live): Promise<string> {
  const { cluster, controlPlanes } = session;
  const current = publishedEndpoint(live);
  const serving = (await api.controlPlane()).peer;
  const named = controlPlanes.find((peer) => externalEndpoint(cluster, [peer]) === current) ?? serving;
  return externalEndpoint(cluster, [named === serving || (await passes(session, named, '/livez')) ? named : serving]);
}

async function applyKubeProxy(
  session: SharedSession,
  api: Api,
  kubeadmConfig: JsonObject,
  proxyConfig: JsonObject,
): Promise<void> {
  const { cluster, release } = session;
  if (cluster.kubeProxy === undefined) {
    await api.run('remove kube-proxy', [
      'delete',
      '--namespace=kube-system',
      '--ignore-not-found',
      'daemonset/kube-proxy',
      'configmap/kube-proxy',
    ]);
    return;
  }
  // kubeadm puts the control plane's endpoint into kube-proxy's kubeconfig, so it is told the in-cluster one.
  const input = toYaml(
    merge(kubeadmConfig, {
      kubernetesVersion: `v${release.kubernetes}`,
      controlPlaneEndpoint: inClusterEndpoint(session),
    }),
    {
      apiVersion: String(kubeadmConfig.apiVersion),
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: session.controlPlanes[0]?.addresses[0] ?? '' },
    },
  );
  const print = sh`${`${cluster.binDir}/kubeadm`} init phase addon kube-proxy --print-manifest --config /dev/stdin`;
  const objects = allFromYaml(
    await (await api.controlPlane()).read("make kube-proxy's manifests", print, { stdin: input }),
  );
  const [daemonSet = {}] = objects.filter(({ kind }) => kind === 'DaemonSet');
  const rest = objects
    .filter((object) => object !== daemonSet)
    .map((object) =>
      object.kind === 'ConfigMap' ? merge(object, { data: { 'config.conf': toYaml(proxyConfig) } }) : object,
    );
  const stored = (await api.apply(rest)).find(({ kind }) => kind === 'ConfigMap');
  // Its pods restart when, and only when, the ConfigMap has changed: that holds across a crash too.
  const annotations = { 'keelson.io/config-version': at(stored, 'metadata', 'resourceVersion') ?? '' };
  const env = Object.fromEntries(
    Object.entries(QUICK_FAILOVER_ENVIRONMENT).map(([name, value]) => [`[${name}]`, { value }]),
  );
  const template = { metadata: { annotations }, spec: { containers: { '[kube-proxy]': { env } } } };
  await api.apply([unkeyed(merge(keyed(daemonSet), { spec: { template } }))]);
}

async function applyCoredns({ cluster, release, nodes }: SharedSession, api: Api, live: Live): Promise<void> {
  const { deploy, autoscaled } = cluster.dns;
  const objects = corednsObjects(cluster, release.kubernetes, nodes.length, firstCoredns(cluster, live));
  const before = live.settings.coredns?.asked['Deployment/coredns'];
  if (!deploy) {
    if (before) await api.run('remove CoreDNS', ['delete', '--ignore-not-found', '--filename=-'], toYaml(...objects));
    return;
  }
  if (!autoscaled && before && at(before, 'spec', 'replicas') === undefined) {
    // The autoscaler is removed last, and without its parameters it does nothing meanwhile.
    await api.run('stop the DNS autoscaler', [
      'delete',
      '--namespace=kube-system',
      '--ignore-not-found',
      `configmap/${AUTOSCALER}`,
    ]);
  }
  // Leaving the field out would take the Deployment down to one pod until the autoscaler noticed.
  const scaled = autoscaled ? Number(at(live.objects['Deployment/coredns'], 'spec', 'replicas')) : 0;
  await api.apply(scaled ? withReplicas(objects, scaled) : objects);
}

async function applyEtcdMetrics({ cluster }: SharedSession, api: Api, applied?: Applied): Promise<void> {
  if (cluster.etcd.metricsService) await api.apply(etcdMetricsObjects(cluster.etcd.metricsService));
  else if (Object.keys(applied?.asked ?? {}).length > 0) {
    const remove = ['delete', '--namespace=kube-system', '--ignore-not-found', ...ETCD_METRICS_OBJECTS];
    await api.run("remove the Service for etcd's metrics", remove);
  }
}

/** With `endpointsOnly` it changes no more than the objects that name hosts, and so restarts nothing. */
export async function configureCluster(session: SharedSession, endpointsOnly = false): Promise<void> {
  const api = new Api(session);
  const live = await readObjects(api);
  const endpoint = await chooseEndpoint(session, api, live);
  const [wanted, found] = [wantedParts(session, endpoint, live), liveParts(live)];
  const parts = (Object.keys(wanted) as PartName[])
    .filter((name) => !endpointsOnly || ENDPOINT_PARTS.includes(name))
    .filter((name) => name !== 'coredns' || !leavesCoredns(session.cluster, live));
  const differs = (name: PartName): boolean => {
    if (!parts.includes(name)) return false;
    const applied = live.settings[name];
    return applied === undefined || compare(wanted[name], applied, found[name]).changes.length > 0;
  };
  // What `kubeadm init` uploaded is true of the first control plane alone, so the first time nothing of it is kept.
  const revised = (name: PartName): Applied =>
    revise(wanted[name], live.settings[name], live.settings[name] ? found[name] : {});

  const kubeadmConfig = forKubeadm(unkeyed(revised('kubeadm-config').got), session.release.kubernetes);
  const clusterInfo = withServer(configMapText(live, 'cluster-info', 'kubeconfig'), endpoint);
  await api.apply([
    configMap('kubeadm-config', { [DOCUMENTS['kubeadm-config']]: toYaml(kubeadmConfig) }),
    ...(endpointsOnly
      ? []
      : [configMap('kubelet-config', { [DOCUMENTS['kubelet-config']]: toYaml(revised('kubelet-config').got) })]),
    configMap('cluster-info', { kubeconfig: clusterInfo }, 'kube-public'),
  ]);
  const usersOwnProxy =
    session.cluster.kubeProxy === undefined && Object.keys(live.settings['kube-proxy']?.asked ?? {}).length === 0;
  if (!usersOwnProxy && (differs('kube-proxy') || differs('kube-proxy-pods'))) {
    const [config, pods] = [revised('kube-proxy').got, revised('kube-proxy-pods').got];
    const isInherited = session.cluster.adopted && session.cluster.kubeProxy && live.objects['DaemonSet/kube-proxy'];
    await (isInherited
      ? reviseKubeProxy(api, live, config, pods)
      : applyKubeProxy(session, api, kubeadmConfig, config));
  }
  if (differs('coredns')) await applyCoredns(session, api, live);
  if (differs('etcd-metrics')) await applyEtcdMetrics(session, api, live.settings['etcd-metrics']);

  const got = liveParts(await readObjects(api));
  const settings = parts.map((name): [string, Applied] => [
    name,
    { ...revised(name), got: got[name], kept: name in DOCUMENTS ? revised(name).kept : {} },
  ]);
  await api.apply([clusterRecord(session.clusterId, { ...live.settings, ...Object.fromEntries(settings) })]);
}
