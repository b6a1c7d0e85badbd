import type { JsonObject } from '../../../cluster/json.ts';
import type { Api } from '../api/client.ts';
import { corednsObjects, kubeProxyObjects } from './addons.ts';
import {
  CERTIFICATES,
  ensureCertificate,
  ensureKubeconfig,
  ensureServiceAccountKey,
  KUBECONFIGS,
} from './certificates.ts';
import { admitNodes, annotateSocket, configMap, createTokens, credentialsAt, empowerAdmins } from './cluster.ts';
import { markControlPlane, publishClusterInfo, withApi } from './cluster.ts';
import type { Configuration } from './configuration.ts';
import { kubeconfigText } from './kubeconfig.ts';
import { CLIENT_PEM } from './kubelet-identity.ts';
import {
  tellKubelet,
  waitForControlPlane,
  waitForKubelet,
  writeKubeletConfig,
  writeKubeletFlags,
} from './kubelet-setup.ts';
import { CONTROL_PLANE, writeControlPlanePod, writeEtcdPod } from './manifests.ts';
import { eachOf, type Phases } from './phases.ts';
import { controlPlaneChecks, enforce, nodeChecks } from './preflight.ts';
import { ROOT, yamlOf, type Run } from './run.ts';

/** Points kubelet.conf at the certificate that the kubelet keeps renewing. */
async function finalizeKubelet(run: Run, { cluster, node }: Configuration): Promise<void> {
  if (run.text(CLIENT_PEM) === undefined) return;
  const [path, user] = [`${ROOT}/kubelet.conf`, `system:node:${node.nodeRegistration.name}`];
  const files = { 'client-certificate': CLIENT_PEM, 'client-key': CLIENT_PEM };
  run.write(path, kubeconfigText(credentialsAt(run, path), cluster.clusterName, user, files));
  await tellKubelet(run, 'restart');
}

/** With `prints`, add-ons are printed and not applied. */
export function initPhases(run: Run, configuration: Configuration, prints: boolean): Phases {
  const { cluster, node, kubelet } = configuration;
  const asAdmin = (use: (api: Api) => unknown): Promise<unknown> => withApi(run, 'admin', use);
  const addon = (objects: JsonObject[]): unknown =>
    prints
      ? run.say(objects.map((object) => `---\n${yamlOf(object)}`).join(''))
      : asAdmin((api) => objects.map((object) => api.put(object)));
  const checks = (): void =>
    enforce(
      run,
      [...controlPlaneChecks(run, configuration), ...nodeChecks(run)],
      node.nodeRegistration.ignorePreflightErrors,
    );
  return [
    ['preflight', checks],
    ...eachOf('certs', CERTIFICATES, (name) => ensureCertificate(run, configuration, name)),
    ['certs/sa', () => ensureServiceAccountKey(run, configuration)],
    ...eachOf('kubeconfig', KUBECONFIGS, (name) => ensureKubeconfig(run, configuration, name)),
    ['etcd/local', () => writeEtcdPod(run, configuration)],
    ...eachOf('control-plane', CONTROL_PLANE, (name) => writeControlPlanePod(run, configuration, name)),
    [
      'kubelet-start',
      async () => {
        await tellKubelet(run, 'stop');
        writeKubeletFlags(run, configuration, false);
        writeKubeletConfig(run, configuration);
        await tellKubelet(run, 'restart');
      },
    ],
    ['wait-control-plane', () => waitForKubelet(run).then(() => waitForControlPlane(run, configuration))],
    [
      'upload-config/kubeadm',
      async () => {
        await withApi(run, 'super-admin', empowerAdmins);
        await asAdmin((api) => api.put(configMap('kubeadm-config', { ClusterConfiguration: yamlOf(cluster) })));
      },
    ],
    [
      'upload-config/kubelet',
      async () => {
        await asAdmin((api) => api.put(configMap('kubelet-config', { kubelet: yamlOf(kubelet) })));
        await annotateSocket(run, 'admin', configuration);
      },
    ],
    ['mark-control-plane', () => markControlPlane(run, configuration)],
    [
      'bootstrap-token',
      () =>
        asAdmin((api) => {
          createTokens(api, configuration);
          admitNodes(api);
          publishClusterInfo(api, configuration, credentialsAt(run, `${ROOT}/admin.conf`).authorities);
        }),
    ],
    ['kubelet-finalize', () => finalizeKubelet(run, configuration)],
    ['addon/coredns', () => cluster.dns.disabled || addon(corednsObjects(configuration))],
    ['addon/kube-proxy', () => cluster.proxy.disabled || addon(kubeProxyObjects(configuration))],
  ];
}
