// A Temporal service as a team has one: a namespace of its own, behind a proxy that demands a certificate or an API key.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, constants, createSecureServer, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time.js';
import { vi } from 'vitest';
import { startServer } from '../workers/embedded/server.ts';
import { temporalBinary } from './temporal.ts';

const NAMESPACE = 'platform';
const SERVER_NAME = 'temporal.test';

export const newKey = () => randomBytes(32).toString('base64');

function issue(folder: string, name: string, ...extensions: string[]): void {
  const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
  const signer = name === 'ca' ? '' : ' -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE';
  const args = `req -x509 ${key} -days 2 -subj /CN=${name} -out ${name}.crt${signer}`.split(' ');
  execFileSync('openssl', [...args, ...extensions.flatMap((one) => ['-addext', one])], { cwd: folder, stdio: 'pipe' });
}

async function startProxy(folder: string, address: string, apiKey: string) {
  const [key, cert, ca] = ['server.key', 'server.crt', 'ca.crt'].map((name) => readFileSync(join(folder, name)));
  const upstream = connect(`http://${address}`).on('error', () => {});
  const proxy = createSecureServer({ key, cert, ca, requestCert: true, rejectUnauthorized: false });
  const sockets = new Set<TLSSocket>();
  proxy.on('secureConnection', (socket) => sockets.add(socket));
  proxy.on('stream', (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => {
    stream.on('error', () => {});
    if (!(stream.session?.socket as TLSSocket).authorized && headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'content-type': 'application/grpc', 'grpc-status': '16', 'grpc-message': 'Who are you?' };
      return stream.respond(refusal, { endStream: true });
    }
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (given) => (trailers = given));
    call.on('response', (response) => {
      if (stream.destroyed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(constants.NGHTTP2_CANCEL)).pipe(call);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    stop() {
      for (const socket of sockets) socket.destroy();
      upstream.destroy();
      proxy.close();
    },
  };
}

async function addNamespace(address: string): Promise<void> {
  const connection = Connection.lazy({ address, channelArgs: { 'grpc.enable_http_proxy': 0 } });
  const { workflowService } = connection;
  const patiently = (call: () => Promise<unknown>) => vi.waitFor(call, { timeout: 60_000, interval: 100 });
  const workflowExecutionRetentionPeriod = msToTs('1 day');
  await patiently(() => workflowService.registerNamespace({ namespace: NAMESPACE, workflowExecutionRetentionPeriod }));
  await patiently(() => workflowService.describeTaskQueue({ namespace: NAMESPACE, taskQueue: { name: 'any' } }));
  await connection.close();
}

export async function startService() {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-service-'));
  const path = (name: string) => join(folder, name);
  issue(folder, 'ca');
  issue(folder, 'server', `subjectAltName=DNS:${SERVER_NAME}`);
  issue(folder, 'client', 'extendedKeyUsage=clientAuth');
  const temporal = await startServer({ home: folder, form: 'serve', binary: await temporalBinary() });
  await temporal.listening;
  await addNamespace(temporal.address);
  const apiKey = randomBytes(20).toString('hex');
  const proxy = await startProxy(folder, temporal.address, apiKey);
  const tls = {
    TEMPORAL_ADDRESS: proxy.address,
    TEMPORAL_NAMESPACE: NAMESPACE,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: path('ca.crt'),
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
  };
  return {
    /** Without credentials. */
    tls,
    mtls: {
      ...tls,
      TEMPORAL_TLS_CLIENT_CERT_PATH: path('client.crt'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: path('client.key'),
    },
    apiKey,
    write(name: string, content: string): string {
      writeFileSync(path(name), content, { mode: 0o600 });
      return path(name);
    },
    /** Every byte that the server has stored, with its write-ahead log. */
    database: () =>
      readdirSync(path('serve'))
        .flatMap((name) => (name.startsWith('temporal.db') ? readFileSync(path(`serve/${name}`), 'latin1') : []))
        .join('\n'),
    async stop() {
      proxy.stop();
      await temporal.stop('SIGKILL');
      rmSync(folder, { recursive: true });
    },
  };
}

export type Service = Awaited<ReturnType<typeof startService>>;
