/** A real API server on loopback. It has no controllers, so no pod starts and a deleted namespace never goes. */
import { spawn, type ChildProcess } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execute, hasPrograms, kubectlOn, program } from './programs.ts';

export const HAS_API_SERVER = hasPrograms('etcd', 'kube-apiserver', 'kubectl');

export interface ApiServer {
  kubeconfig: string;
  stop(): Promise<void>;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export async function startApiServer(): Promise<ApiServer> {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-api-'));
  const file = (name: string, content: string): string => {
    writeFileSync(join(folder, name), content, { mode: 0o600 });
    return join(folder, name);
  };
  const [client, peer, secure] = await freePorts(3);
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = file('key.pem', privateKey.export({ type: 'pkcs1', format: 'pem' }).toString());
  const kubeconfig = file(
    'kubeconfig',
    JSON.stringify({
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      users: [{ name: 'test', user: { token } }],
      clusters: [
        {
          name: 'test',
          cluster: { server: `https://127.0.0.1:${secure}`, 'certificate-authority': join(folder, 'apiserver.crt') },
        },
      ],
    }),
  );
  const log = openSync(join(folder, 'log'), 'a');
  const start = (name: string, flags: Record<string, unknown>): ChildProcess =>
    spawn(
      program(name),
      Object.entries(flags).map(([flag, value]) => `--${flag}=${String(value)}`),
      { stdio: ['ignore', log, log] },
    );
  const children = [
    start('etcd', {
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': `http://127.0.0.1:${client}`,
      'advertise-client-urls': `http://127.0.0.1:${client}`,
      'listen-peer-urls': `http://127.0.0.1:${peer}`,
      'unsafe-no-fsync': true,
    }),
    start('kube-apiserver', {
      'etcd-servers': `http://127.0.0.1:${client}`,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': secure,
      'cert-dir': folder,
      'token-auth-file': file('tokens.csv', `${token},admin,admin,system:masters\n`),
      'authorization-mode': 'RBAC',
      'allow-privileged': true,
      'service-cluster-ip-range': '10.233.0.0/18',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'disable-admission-plugins': 'ServiceAccount,StorageObjectInUseProtection',
    }),
  ];
  const ended = Promise.all(children.map((child) => once(child, 'exit')));
  const stop = async (): Promise<void> => {
    for (const child of children) child.kill('SIGKILL');
    await ended;
    rmSync(folder, { recursive: true, force: true });
  };
  while ((await execute(program('kubectl'), [`--kubeconfig=${kubeconfig}`, 'get', '--raw=/readyz'])).code !== 0) {
    if (children.some(({ exitCode }) => exitCode !== null)) {
      const said = readFileSync(join(folder, 'log'), 'utf8').slice(-2000);
      await stop();
      throw new Error(`The API server did not start.\n${said}`);
    }
    await sleep(1000);
  }
  return { kubeconfig, stop };
}

/** Does the namespace controller's last step, for namespaces that Keelson found empty and deleted. */
export async function finishNamespaces({ kubeconfig }: Pick<ApiServer, 'kubeconfig'>): Promise<void> {
  const kubectl = kubectlOn(kubeconfig);
  const { stdout } = await kubectl(['get', 'namespaces', '--field-selector=status.phase=Terminating', '--output=json']);
  for (const namespace of (JSON.parse(stdout) as { items: { metadata: { name: string } }[] }).items) {
    const path = `/api/v1/namespaces/${namespace.metadata.name}/finalize`;
    await kubectl(['replace', `--raw=${path}`, '--filename=-'], JSON.stringify({ ...namespace, spec: {} }));
  }
}
