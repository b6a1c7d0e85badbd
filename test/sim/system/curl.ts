import { posix } from 'node:path';
import { toText, type Bytes } from '../disk.ts';
import { request } from '../network.ts';
import { TlsFailure, type Response } from '../process.ts';
import { NotSimulated, type Call } from '../program.ts';
import { complain, tool, type Options } from '../tools/options.ts';
import { callCri, runtimeIsUp, SOCKET } from './containerd.ts';
import { fileAt, MIRROR_URL } from './mirror.ts';

type Answer = (Response & { trailers?: Bytes }) | { code: number; reason: string };

const noConnection = ({ hostname, port }: URL): Answer => ({
  code: 7,
  reason: `Failed to connect to ${hostname} port ${port || 80} after 0 ms: Could not connect to server`,
});

async function fetch(call: Call, options: Options, url: URL): Promise<Answer> {
  const { host } = call;
  const data = options.get('data-binary');
  const body = data?.startsWith('@') ? call.read(data.slice(1)) : data;
  if (options.has('unix-socket')) {
    if (options.get('unix-socket') !== SOCKET || !runtimeIsUp(host)) return noConnection(url);
    const frame = callCri(host, posix.basename(url.pathname), body ?? '');
    return { status: 200, body: frame, trailers: 'grpc-status: 0\r\ngrpc-message: \r\n' };
  }
  if (url.origin === MIRROR_URL) {
    const file = await fileAt(url.pathname);
    call.signal.throwIfAborted();
    return { status: file === undefined ? 404 : 200, body: file ?? 'Not found\n' };
  }
  const pem = (name: string): string | undefined =>
    options.has(name) ? toText(call.read(options.get(name)!)) : undefined;
  const secure = url.protocol === 'https:';
  try {
    const response = request(host, {
      address: url.hostname.replace(/^\[|\]$/g, ''),
      port: Number(url.port || (secure ? 443 : 80)),
      method: body === undefined ? 'GET' : 'POST',
      path: url.pathname + url.search,
      headers: Object.fromEntries(options.all('H').map((line) => line.split(/: *(.*)/, 2))),
      body,
      ...(secure && { tls: { ca: options.has('k') ? undefined : (pem('cacert') ?? ''), certificate: pem('cert') } }),
    });
    return typeof response === 'string' ? noConnection(url) : response;
  } catch (error) {
    if (!(error instanceof TlsFailure)) throw error;
    return { code: 60, reason: `SSL certificate problem: ${error.message}` };
  }
}

const USAGE = [
  'curl f,fail s,silent S,show-error L,location k,insecure o,output= H,header= w,write-out= config= globoff noproxy=',
  'connect-timeout= max-time= speed-limit= speed-time= cacert= cert= key= data-binary= dump-header= unix-socket=',
  'http2-prior-knowledge',
].join(' ');

export const curl = tool(USAGE, async (call, options) => {
  const configured = options.has('config') && /^url = (".*")$/m.exec(call.read(options.get('config')!))?.[1];
  const url = configured ? (JSON.parse(configured) as string) : options.operands[0];
  if (url === undefined) throw new NotSimulated('curl without a URL');
  const fail = (code: number, reason: string): number =>
    options.has('s') && !options.has('S') ? code : complain(call, `curl: (${code}) ${reason}`, code);
  const deliver = (to: Bytes, content: Bytes): void => {
    if (to === '-') call.out(content);
    else if (to !== '/dev/null') call.host.disk.write(call.path(to), content, 0o666 & ~call.umask);
  };

  const answer = await fetch(call, options, new URL(url));
  if ('code' in answer) return fail(answer.code, answer.reason);
  if (options.has('f') && answer.status >= 400) return fail(22, `The requested URL returned error: ${answer.status}`);
  deliver(options.get('dump-header') ?? '/dev/null', `HTTP/2 ${answer.status} \r\n\r\n${answer.trailers ?? ''}`);
  deliver(options.get('o') ?? '-', answer.body);
  const summary = (options.get('w') ?? '').replaceAll('\\n', '\n');
  call.out(
    summary.replace('%{size_download}', String(answer.body.length)).replace('%{http_code}', String(answer.status)),
  );
});
