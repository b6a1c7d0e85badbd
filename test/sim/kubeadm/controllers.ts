/** The controller manager and the scheduler: their health ports, and the signing of kubelets' certificates. */
import { ApiError, connectApi } from '../api/client.ts';
import type { Host } from '../host.ts';
import { Crash, type Daemon, type Process } from '../process.ts';
import { flagOf } from './flags.ts';
import { readKubeconfig, type Credentials } from './kubeconfig.ts';
import { certificatesIn, isPair, type Pair } from './pki.ts';

const MANAGER = 'kube-controller-manager';

interface Controller {
  credentials: Credentials;
}

function signerOf({ disk }: Host, process: Process): Pair | undefined {
  const file = (flag: string): string => disk.text(flagOf(process, `cluster-signing-${flag}-file`) ?? '') ?? '';
  const pair = { certificate: file('cert'), key: file('key') };
  return certificatesIn(pair.certificate).length === 1 && isPair(pair) ? pair : undefined;
}

function controller(port: number, started?: (host: Host, process: Process) => void): Daemon<Controller> {
  return {
    start(host, process) {
      const path = flagOf(process, 'kubeconfig') ?? '';
      if (!host.disk.stat(path)) throw new Crash(`stat ${path}: no such file or directory`);
      const credentials = readKubeconfig(host.disk, path);
      if (credentials === undefined) throw new Crash('invalid configuration: no configuration has been provided');
      const bound = flagOf(process, 'bind-address') ?? '::';
      Object.assign(process, { state: { credentials }, ports: [Number(flagOf(process, 'secure-port') ?? port)] });
      if (!['0.0.0.0', '::'].includes(bound)) process.addresses = [bound];
      started?.(host, process);
    },
    serve: (_host, _process, { path }) =>
      /^\/(healthz|livez|readyz)$/.test(path) ? { status: 200, body: 'ok' } : { status: 403, body: 'forbidden' },
  };
}

export const CONTROLLERS = {
  'kube-scheduler': controller(10259),
  [MANAGER]: controller(10257, (host, process) => {
    if (!signerOf(host, process)) throw new Crash('error reading CA cert file: expected 1 certificate and its key');
  }),
};

/** The CA of a controller manager on one of `hosts` that is let into the API which holds this request, if one is. */
export function signerFor({ world }: Host, hosts: string[], request: string): Pair | undefined {
  for (const name of hosts) {
    const host = world.host(name);
    host.tick();
    const process = host.running<Controller>(MANAGER);
    if (process === undefined || process.readyAt > Date.now()) continue;
    try {
      const api = connectApi(host, process.state.credentials);
      const approves = api.find('ClusterRoleBinding', 'kubeadm:node-autoapprove-bootstrap');
      if (approves && api.find('CertificateSigningRequest', request)) return signerOf(host, process);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
  return undefined;
}
