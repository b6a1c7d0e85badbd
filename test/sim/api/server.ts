/** An API server's process: its files, its way to etcd, and whom it lets in. */
import { at } from '../../../cluster/settings.ts';
import { connectEtcd, EtcdError } from '../etcd/client.ts';
import type { Host } from '../host.ts';
import { flagOf } from '../kubeadm/flags.ts';
import type { Credentials } from '../kubeadm/kubeconfig.ts';
import { certificatesIn, whyDistrusted } from '../kubeadm/pki.ts';
import { Crash, TlsFailure, type Daemon, type Process } from '../process.ts';
import { NotSimulated } from '../program.ts';
import { hostPathOf, requiredFile, requirePair } from './container.ts';
import { ApiError, itemsAt, timestamp, type ApiObject } from './objects.ts';
import { Store } from './store.ts';

type Reloaded = 'tls-cert-file' | 'client-ca-file' | 'etcd-certfile';

interface ServerState {
  etcdServers: string[];
  etcdCa: string;
  /** The files that it reads again when they change, each with what it last held. */
  files: Record<Reloaded, { path: string; text: string }>;
}

export interface User {
  name: string;
  groups: string[];
}

/** The first word of each of its flags, which is enough to tell one that was made up. */
const FLAG_FAMILIES = new Set(
  `admission advertise aggregator allow anonymous api apiserver audit authentication authorization bind cert client cloud
  contention cors default delete disable egress emulated enable encryption endpoint etcd event external feature goaway
  http2 kubelet kubernetes lease livez log logging max min oidc peer permit profiling proxy request requestheader runtime
  secure service show shutdown storage strict tls token tracing v vmodule watch`.split(/\s+/),
);

function begin(store: Store, server: Server): void {
  for (const name of ['default', 'kube-system', 'kube-public', 'kube-node-lease'])
    store.save('Namespace', { apiVersion: 'v1', kind: 'Namespace', metadata: { name }, status: { phase: 'Active' } });
  const metadata = { name: 'extension-apiserver-authentication', namespace: 'kube-system' };
  const data = { 'client-ca-file': server.file('client-ca-file') };
  store.save('ConfigMap', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
}

export const decoded = (secret: ApiObject | undefined, key: string): string =>
  Buffer.from(String(at(secret, 'data', key) ?? ''), 'base64').toString();

export class Server {
  readonly process: Process<ServerState>;
  #store?: Store;

  constructor(
    readonly host: Host,
    process: Process,
  ) {
    this.process = process as Process<ServerState>;
  }

  file(flag: Reloaded): string {
    const file = this.process.state.files[flag];
    return (file.text = this.host.disk.text(file.path) || file.text);
  }

  get store(): Store {
    if (this.#store) return this.#store;
    const { etcdServers, etcdCa: ca } = this.process.state;
    try {
      const etcd = connectEtcd(this.host, etcdServers, { ca, certificate: this.file('etcd-certfile') });
      this.#store = new Store(etcd.keyspace());
    } catch (error) {
      if (!(error instanceof EtcdError)) throw error;
      throw new ApiError(500, `etcdserver: request timed out: ${error.message}`);
    }
    this.#store.noteServer(this.host.name);
    if (!this.#store.find('Namespace', 'default')) begin(this.#store, this);
    return this.#store;
  }

  get ready(): boolean {
    try {
      return this.store !== undefined;
    } catch (error) {
      if (error instanceof ApiError) return false;
      throw error;
    }
  }

  whyDistrusted(authorities: string, name: string): string | undefined {
    return whyDistrusted(this.file('tls-cert-file'), authorities, { name, usage: 'server' });
  }

  authenticate({ certificate, token }: Pick<Credentials, 'certificate' | 'token'>): User {
    if (certificate && !whyDistrusted(certificate, this.file('client-ca-file'), { usage: 'client' })) {
      const { commonName, groups } = certificatesIn(certificate)[0]!;
      return { name: commonName, groups };
    }
    if (!certificate && !token) return { name: 'system:anonymous', groups: [] };
    const [id, secret] = token?.split('.') ?? [];
    const found = secret ? this.store.find('Secret', `bootstrap-token-${id}`, 'kube-system') : undefined;
    const expired = (decoded(found, 'expiration') || '9') <= timestamp();
    if (!found || expired || decoded(found, 'token-secret') !== secret) throw new ApiError(401, 'Unauthorized');
    const groups = ['system:bootstrappers', ...decoded(found, 'auth-extra-groups').split(',')];
    return { name: `system:bootstrap:${id}`, groups };
  }

  /** Coarser than RBAC: whom any binding names may do anything. */
  authorises({ name, groups }: User): boolean {
    if (name.startsWith('system:kube-') || groups.includes('system:masters') || groups.includes('system:nodes'))
      return true;
    const isNamed = (subject: Record<string, unknown>): boolean => groups.includes(String(subject.name));
    return this.store.all('ClusterRoleBinding').some((binding) => itemsAt(binding, 'subjects').some(isNamed));
  }
}

export const apiServer: Daemon<ServerState> = {
  start(host, process) {
    const unknown = process.argv.slice(1).find((flag) => !FLAG_FAMILIES.has(/\w+/.exec(flag)?.[0] ?? ''));
    if (unknown) throw new Crash(`Error: unknown flag: ${unknown.split('=')[0]}`);
    const read = (flag: string): string => requiredFile(host, process, flagOf(process, flag));
    const watch = (flag: Reloaded): { path: string; text: string } => ({
      text: read(flag),
      path: hostPathOf(process, flagOf(process, flag)!),
    });
    requirePair(host, process, flagOf(process, 'tls-cert-file'), flagOf(process, 'tls-private-key-file'));
    requirePair(host, process, flagOf(process, 'etcd-certfile'), flagOf(process, 'etcd-keyfile'));
    for (const flag of ['service-account-key-file', 'service-account-signing-key-file']) read(flag);
    process.ports = [Number(flagOf(process, 'secure-port') ?? 6443)];
    process.state = {
      etcdServers: flagOf(process, 'etcd-servers')?.split(',') ?? [],
      etcdCa: read('etcd-cafile'),
      files: {
        'tls-cert-file': watch('tls-cert-file'),
        'client-ca-file': watch('client-ca-file'),
        'etcd-certfile': watch('etcd-certfile'),
      },
    };
  },

  serve(host, process, { path, address, tls }) {
    const server = new Server(host, process);
    const flaw = tls?.ca && server.whyDistrusted(tls.ca, address);
    if (flaw) throw new TlsFailure(flaw);
    if (!/^\/(livez|readyz|healthz)/.test(path)) throw new NotSimulated(`${path} of the API, without kubectl`);
    return server.ready ? { status: 200, body: 'ok' } : { status: 500, body: '[-]etcd failed: reason withheld\n' };
  },
};
