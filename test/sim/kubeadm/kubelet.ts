import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { ApiError, connectApi } from '../api/client.ts';
import type { Host } from '../host.ts';
import { Crash, type Daemon, type Process } from '../process.ts';
import { NotSimulated } from '../program.ts';
import { runtimeIsUp } from '../system/containerd.ts';
import { flagOf } from './flags.ts';
import {
  askForCertificate,
  ensureServingCertificate,
  isAging,
  loadIdentity,
  type Identity,
} from './kubelet-identity.ts';
import { complaintOf, isServing, register, report } from './node-status.ts';
import { documentsIn, minorOf } from './run.ts';
import { readManifests, syncPods, type Pods } from './static-pods.ts';

const REPORT_EVERY_MS = 10_000;

interface Kubelet {
  node: string;
  manifests?: string;
  rotates: boolean;
  identity: Identity;
  pods: Pods;
  registered: boolean;
  /** While it has no certificate, it waits twice as long after each refusal, from 2 to 32 of the world's lags. */
  backOff: { lags: number; until: number };
  /** The disk's last change when the manifests were read. */
  readAt: number;
  reported: { at: number; summary: string };
}

function readConfig({ disk }: Host, process: Process): JsonObject {
  const path = flagOf(process, 'config') ?? '';
  try {
    const [config] = documentsIn(disk.text(path) ?? '');
    if (config?.kind === 'KubeletConfiguration') return config;
  } catch {
    // It says the same of a file that is no YAML.
  }
  throw new Crash(`failed to load kubelet config file, path: ${path}`);
}

function checkHost(host: Host, config: JsonObject): void {
  const authority = at(config, 'authentication', 'x509', 'clientCAFile');
  if (authority && !host.disk.text(String(authority))) throw new Crash(`unable to load client CA file ${authority}`);
  if (!runtimeIsUp(host)) throw new Crash('failed to run Kubelet: validate service connection');
  if (config.failSwapOn !== false && host.disk.text('/proc/swaps')?.trim().includes('\n'))
    throw new Crash('failed to run Kubelet: running with swap on is not supported');
  if (config.serverTLSBootstrap) throw new NotSimulated("the kubelet's serverTLSBootstrap");
}

/** It calls only when it has news or a report is due, which keeps a tick cheap. */
function talkToApi(host: Host, process: Process<Kubelet>): void {
  const { state } = process;
  const { node, identity, pods, reported, backOff } = state;
  if (Date.now() < backOff.until) return;
  const serving = pods.wanted.map((pod) => `${pod.uid} ${isServing(host, pod)}`);
  const summary = [complaintOf(host), host.running('containerd')?.version, ...serving].join();
  if (summary === reported.summary && Date.now() < reported.at + REPORT_EVERY_MS) return;
  try {
    if (!identity.credentials.certificate || (state.rotates && isAging(identity)))
      askForCertificate(host, identity, node);
    if (!identity.credentials.certificate) return;
    const api = connectApi(host, identity.credentials);
    if (!state.registered) register(api, host, process, node);
    state.registered = true;
    report(api, host, process, node, pods.wanted);
    state.reported = { at: Date.now(), summary };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (identity.credentials.certificate) return;
    state.backOff = { lags: Math.min(32, backOff.lags * 2), until: Date.now() + backOff.lags * host.world.lagMs };
  }
}

export const kubelet: Daemon<Kubelet> = {
  start(host, process) {
    const config = readConfig(host, process);
    checkHost(host, config);
    const [node, rotates] = [flagOf(process, 'hostname-override') ?? host.name, config.rotateCertificates === true];
    ensureServingCertificate(host, node);
    host.disk.makeFolders('/var/log/pods');
    process.ports = [Number(config.port ?? 10250), Number(config.healthzPort ?? 10248)].filter(Boolean);
    process.state = {
      ...{ node, rotates, manifests: config.staticPodPath as string | undefined },
      ...{ identity: loadIdentity(host, process, rotates), registered: false },
      pods: { wanted: [], known: new Map(), leaving: new Map(), failingSince: new Map() },
      ...{ readAt: 0, reported: { at: 0, summary: '' }, backOff: { lags: 2, until: 0 } },
    };
  },

  tick(host, process) {
    const { state } = process;
    if (state.manifests && state.readAt !== host.disk.changed) {
      state.pods.wanted = readManifests(host, state.manifests, state.node, minorOf(process.version));
      state.readAt = host.disk.changed;
    }
    // One that does not rotate its certificate waits for it before it does anything else.
    const hasBegun = state.rotates || state.identity.credentials.certificate !== undefined;
    if (hasBegun && runtimeIsUp(host)) syncPods(host, state.pods, state.registered);
    if (process.readyAt <= Date.now()) talkToApi(host, process);
  },

  serve: (_host, _process, { path }) => (path === '/healthz' ? { status: 200, body: 'ok' } : { status: 404, body: '' }),
};

/** Whether its kubelet runs, and an API server lets it in. The host catches up first. */
export function isReporting(host: Host): boolean {
  host.tick();
  const state = host.running<Kubelet>('kubelet')?.state;
  if (!state?.registered) return false;
  try {
    connectApi(host, state.identity.credentials);
    return true;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return false;
  }
}
