/** `upgrade apply` and `upgrade node`, less the phases that Keelson skips. */
import { at } from '../../../cluster/settings.ts';
import type { Api } from '../api/client.ts';
import { NotSimulated } from '../program.ts';
import { admitNodes, CONTROL_PLANE_ROLE, credentialsAt, CRI_SOCKET, socketIsInFile } from './cluster.ts';
import { storedDocuments, withApi } from './cluster.ts';
import { configurationOf, type Configuration } from './configuration.ts';
import { writeKubeletConfig } from './kubelet-setup.ts';
import { API_ENDPOINT } from './manifests.ts';
import { except, runPhases, type Phases } from './phases.ts';
import { certificatesIn } from './pki.ts';
import { enforce } from './preflight.ts';
import { fail, isReady, KUBELET, MANIFESTS, minorOf, ROOT, type Run } from './run.ts';

/** kubeadm takes the node's name from its kubelet's certificate, and the rest from its Node and its mirror pod. */
function readConfiguration(run: Run, api: Api, isControlPlane: boolean): Configuration {
  const [holder] = certificatesIn(credentialsAt(run, `${ROOT}/kubelet.conf`).certificate ?? '');
  const name = holder?.commonName.replace('system:node:', '') ?? fail('failed to get node name from kubelet config');
  const criSocket = at(api.get('Node', name), 'metadata', 'annotations', CRI_SOCKET);
  if (!criSocket && !socketIsInFile(run)) fail(`node ${name} doesn't have ${CRI_SOCKET} annotation`);
  const server = isControlPlane && api.find('Pod', `kube-apiserver-${name}`, 'kube-system');
  if (isControlPlane && !at(server || {}, 'metadata', 'annotations', API_ENDPOINT))
    fail(`could not retrieve API endpoints for node "${name}" using pod annotations`);
  const nodeRegistration = { name, ...(criSocket && { criSocket }) };
  return configurationOf(run, [...storedDocuments(api), { kind: 'InitConfiguration', nodeRegistration }]);
}

function checkCluster(run: Run, api: Api, target: string, ignored: string[]): void {
  const down = api.list('Node', { labels: CONTROL_PLANE_ROLE }).filter((node) => !isReady(node));
  const names = down.map(({ metadata }) => metadata.name).join(' ');
  enforce(run, [['ControlPlaneNodesReady', names !== '' && `there are NotReady control-planes: [${names}]`]], ignored);
  if (minorOf(target) > minorOf(run.version)) fail(`${target} is at least one minor release higher than kubeadm`);
  if (Math.abs(minorOf(target) - minorOf(api.version)) > 1) fail(`${target} is too far from the cluster's version`);
}

/** `target` is the version of `upgrade apply`. */
export async function upgrade(
  run: Run,
  target: string | undefined,
  skipped: string[],
  ignored: string[],
): Promise<void> {
  const isControlPlane = run.text(`${MANIFESTS}/kube-apiserver.yaml`) !== undefined;
  const user = isControlPlane || target ? 'admin' : 'kubelet';
  const configuration = await withApi(run, user, (api) => readConfiguration(run, api, user === 'admin'));
  const unsimulated = (name: string): Phases[number] => [
    name,
    () => {
      throw new NotSimulated(`kubeadm upgrade with its phase ${name}`);
    },
  ];
  const kubelet: Phases[number] = [
    'kubelet-config',
    () => {
      const old = run.text(`${KUBELET}/config.yaml`) ?? fail('error backing up the kubelet config file');
      run.write(`${ROOT}/tmp/kubeadm-kubelet-config-${Date.now()}/config.yaml`, old);
      writeKubeletConfig(run, configuration);
    },
  ];
  const phases: Phases = target
    ? [
        ['preflight', () => withApi(run, user, (api) => checkCluster(run, api, target, ignored), 0)],
        ...[unsimulated('control-plane'), unsimulated('upload-config'), kubelet],
        ['bootstrap-token', () => withApi(run, user, admitNodes)],
        unsimulated('addon'),
      ]
    : [...(isControlPlane ? [unsimulated('control-plane')] : []), kubelet];
  await runPhases(run, except(phases, skipped));
}
