/** Changes the kube-proxy of an adopted cluster in place, since people add to its DaemonSet what kubeadm would drop. */
import type { LiveCluster } from '../../cluster/facts.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { at } from '../../cluster/settings.ts';
import { configMapText, DOCUMENTS, withServer } from '../../cluster/shared-objects.ts';
import { toYaml } from '../../cluster/yaml.ts';
import type { Api } from '../api/kubectl.ts';

export async function reviseKubeProxy(
  api: Api,
  live: Pick<LiveCluster, 'objects'>,
  config: JsonObject,
  { image = '', endpoint }: JsonObject,
): Promise<void> {
  const patch = (kind: string, change: JsonObject): Promise<string> =>
    api.run(
      `update kube-proxy's ${kind}`,
      ['patch', '--namespace=kube-system', kind, 'kube-proxy', '--patch-file=/dev/stdin', '--output=json'],
      JSON.stringify(change),
    );
  const kubeconfig = withServer(configMapText(live, 'kube-proxy', 'kubeconfig.conf'), String(endpoint));
  const data = { [DOCUMENTS['kube-proxy']]: toYaml(config), 'kubeconfig.conf': kubeconfig };
  const stored = JSON.parse(await patch('configmap', { data })) as JsonObject;
  // Its pods restart when, and only when, the ConfigMap has changed: that holds across a crash too.
  const annotations = { 'keelson.io/config-version': at(stored, 'metadata', 'resourceVersion') ?? '' };
  const template = { metadata: { annotations }, spec: { containers: [{ name: 'kube-proxy', image }] } };
  await patch('daemonset', { spec: { template } });
}
