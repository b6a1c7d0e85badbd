import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { NotSimulated } from '../program.ts';
import { CERTIFICATES, ensureCertificate, ensureKubeconfig, kubeletIsLocal } from './certificates.ts';
import { annotateSocket, credentialsAt, markControlPlane, storedDocuments, withApi } from './cluster.ts';
import { configurationOf, localServer, type Configuration, type NodeConfiguration } from './configuration.ts';
import { checkEtcd, joinEtcd } from './join-etcd.ts';
import { kubeconfigText, parseKubeconfig, type Credentials } from './kubeconfig.ts';
import {
  tellKubelet,
  waitForControlPlane,
  waitForKubelet,
  writeKubeletConfig,
  writeKubeletFlags,
} from './kubelet-setup.ts';
import { CONTROL_PLANE, writeControlPlanePod } from './manifests.ts';
import { eachOf, except, runPhases, type Phases } from './phases.ts';
import { controlPlaneChecks, enforce, joinChecks } from './preflight.ts';
import { fail, isReady, ROOT, type Run } from './run.ts';

const BOOTSTRAP = `${ROOT}/bootstrap-kubelet.conf`;
const SHARED_KEYS = ['ca.crt', 'sa.key', 'sa.pub', 'front-proxy-ca.crt'];

/** The file only leads to `cluster-info`, whose server and CA count from then on. */
async function discover(run: Run, { discovery }: NodeConfiguration): Promise<Credentials> {
  if (discovery?.file === undefined) throw new NotSimulated('kubeadm join without a discovery file');
  const given = credentialsAt(run, discovery.file.kubeConfigPath);
  const info = await withApi(run, given, (api) => api.get('ConfigMap', 'cluster-info', 'kube-public'), 300);
  return { ...(parseKubeconfig(run.host.disk, String(at(info, 'data', 'kubeconfig'))) ?? given), token: given.token };
}

function checkControlPlane(run: Run, configuration: Configuration): void {
  const { cluster, node } = configuration;
  if (!cluster.controlPlaneEndpoint) fail("the cluster doesn't have a stable controlPlaneEndpoint address");
  for (const name of [...SHARED_KEYS, ...(cluster.etcd.local ? ['etcd/ca.crt'] : [])])
    if (!run.text(`${cluster.certificatesDir}/${name}`)) fail(`couldn't load ${cluster.certificatesDir}/${name}`);
  enforce(run, controlPlaneChecks(run, configuration), node.nodeRegistration.ignorePreflightErrors);
}

async function startKubelet(run: Run, configuration: Configuration, joiner: Credentials): Promise<void> {
  const { cluster, node } = configuration;
  const { name } = node.nodeRegistration;
  const server = node.controlPlane && kubeletIsLocal(run) ? localServer(configuration) : joiner.server;
  const user = { token: joiner.token ?? '' };
  run.write(BOOTSTRAP, kubeconfigText({ ...joiner, server }, cluster.clusterName, 'tls-bootstrap-token-user', user));
  if (run.text(`${ROOT}/pki/ca.crt`) === undefined) run.write(`${ROOT}/pki/ca.crt`, joiner.authorities, 0o644);
  if (isReady(await withApi(run, joiner, (api) => api.find('Node', name), 0)))
    fail(`a Node with name "${name}" and status "Ready" already exists in the cluster`);
  await tellKubelet(run, 'stop');
  writeKubeletConfig(run, configuration);
  writeKubeletFlags(run, configuration, !node.controlPlane);
  await tellKubelet(run, 'restart');
}

async function waitForBootstrap(run: Run, configuration: Configuration): Promise<void> {
  try {
    await waitForKubelet(run);
    await run.retry(
      300,
      () => credentialsAt(run, `${ROOT}/kubelet.conf`).certificate ?? fail('TLS bootstrap timed out'),
    );
    await annotateSocket(run, 'kubelet', configuration);
  } finally {
    if (!run.call.signal.aborted) run.remove(BOOTSTRAP);
  }
}

function phasesOf(run: Run, configuration: Configuration, joiner: Credentials): Phases {
  const start: Phases = [['kubelet-start', () => startKubelet(run, configuration, joiner)]];
  const bootstrap: Phases = [['kubelet-wait-bootstrap', () => waitForBootstrap(run, configuration)]];
  if (!configuration.node.controlPlane) return [...start, ...bootstrap];
  const prepare = (phase: string, names: readonly string[], work: typeof ensureKubeconfig): Phases =>
    eachOf(`control-plane-prepare/${phase}`, names, (name) => work(run, configuration, name));
  const ifStacked = (name: string, work: typeof joinEtcd): Phases =>
    configuration.cluster.etcd.local ? [[name, () => work(run, configuration)]] : [];
  const etcd = ifStacked('etcd-join', joinEtcd);
  return [
    ['preflight', () => checkControlPlane(run, configuration)],
    ...prepare('certs', CERTIFICATES, ensureCertificate),
    ...prepare('kubeconfig', ['admin', 'controller-manager', 'scheduler'], ensureKubeconfig),
    ...prepare('control-plane', CONTROL_PLANE, writeControlPlanePod),
    ...ifStacked('check-etcd', checkEtcd),
    ...start,
    // A kubelet that talks to its own API server is let in only once that has an etcd.
    ...(kubeletIsLocal(run) ? [...etcd, ...bootstrap] : [...bootstrap, ...etcd]),
    ['control-plane-join/mark-control-plane', () => markControlPlane(run, configuration)],
    ['wait-control-plane', () => waitForControlPlane(run, configuration)],
  ];
}

export async function join(run: Run, own: JsonObject[]): Promise<void> {
  const { node } = configurationOf(run, own);
  const checks = (): void =>
    enforce(run, joinChecks(run, !!node.controlPlane), node.nodeRegistration.ignorePreflightErrors);
  await runPhases(run, [['preflight', checks]]);
  const joiner = await discover(run, node);
  const configuration = configurationOf(run, [...own, ...(await withApi(run, joiner, storedDocuments))]);
  await runPhases(run, except(phasesOf(run, configuration, joiner), node.skipPhases));
  run.say('This node has joined the cluster');
}
