/** How kubeadm configures a host's kubelet, and waits for it and its pods. */
import { request } from '../network.ts';
import { socketIsInFile } from './cluster.ts';
import type { Configuration } from './configuration.ts';
import { patched } from './patches.ts';
import { documentsIn, fail, KUBELET, yamlOf, type Run } from './run.ts';

/** kubeadm only warns if that fails. */
export async function tellKubelet(run: Run, verb: 'stop' | 'restart'): Promise<void> {
  if (verb === 'restart') await run.call.run(['systemctl', 'daemon-reload']);
  await run.call.run(['systemctl', verb, 'kubelet']);
  run.call.signal.throwIfAborted();
}

export function writeKubeletConfig(run: Run, { node, kubelet }: Configuration): void {
  const own = socketIsInFile(run) ? { containerRuntimeEndpoint: node.nodeRegistration.criSocket } : undefined;
  const { apiVersion, kind } = kubelet;
  if (own) run.write(`${KUBELET}/instance-config.yaml`, yamlOf({ apiVersion, kind, ...own }), 0o644);
  const config = patched(run, node.patches?.directory, 'kubeletconfiguration', kubelet);
  run.say(`[kubelet-start] Writing kubelet configuration to file "${KUBELET}/config.yaml"`);
  run.write(`${KUBELET}/config.yaml`, yamlOf({ ...config, ...own }), 0o644);
}

export function writeKubeletFlags(run: Run, { node }: Configuration, withTaints: boolean): void {
  const { name, criSocket, taints = [], kubeletExtraArgs = [] } = node.nodeRegistration;
  const written = taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
  const flags = [
    ...(socketIsInFile(run) ? [] : [`--container-runtime-endpoint=${criSocket}`]),
    ...(name === run.host.name ? [] : [`--hostname-override=${name}`]),
    ...(withTaints && taints.length > 0 ? [`--register-with-taints=${written.join(',')}`] : []),
    ...kubeletExtraArgs.map((flag) => `--${flag.name}=${flag.value}`),
  ];
  run.write(`${KUBELET}/kubeadm-flags.env`, `KUBELET_KUBEADM_ARGS="${flags.join(' ')}"\n`, 0o644);
}

async function waitForHealth(run: Run, what: string, address: string, port: number, path: string): Promise<void> {
  await run.retry(240, () => {
    const answer = request(run.host, { address, port, path, ...(what !== 'kubelet' && { tls: {} }) });
    if (typeof answer === 'string' || answer.status !== 200) fail(`${what} is not healthy after 4m0s`);
  });
}

export async function waitForKubelet(run: Run): Promise<void> {
  const [{ healthzPort = 10248 } = {}] = documentsIn(run.text(`${KUBELET}/config.yaml`) ?? '');
  if (healthzPort !== 0) await waitForHealth(run, 'kubelet', '127.0.0.1', Number(healthzPort), '/healthz');
}

export async function waitForControlPlane(run: Run, { node }: Configuration): Promise<void> {
  const { advertiseAddress, bindPort } = node.localAPIEndpoint;
  await waitForHealth(run, 'kube-apiserver', advertiseAddress, bindPort, '/livez');
  await waitForHealth(run, 'kube-controller-manager', '127.0.0.1', 10257, '/healthz');
  await waitForHealth(run, 'kube-scheduler', '127.0.0.1', 10259, '/livez');
}
