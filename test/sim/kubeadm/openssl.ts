/** What Keelson's scripts ask of `openssl`. A request carries its subject and public key, and no signature. */
import { createHash, randomBytes } from 'node:crypto';
import { connect } from '../network.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { flagOf } from './flags.ts';
import { certificatesIn, certify, DAY_MS, isPair, keyId, newKey, publicKeyOf, toPem, whyDistrusted } from './pki.ts';
import type { Profile } from './pki.ts';
import { fail, Failure } from './run.ts';

type Options = Record<string, string | undefined>;
type Command = { takes?: string; switches?: string; run(call: Call, options: Options, words: string[]): number | void };

const REQUEST = 'CERTIFICATE REQUEST';

function emit(call: Call, { out }: Options, text: string, mode = 0o666): void {
  if (out === undefined) call.out(text);
  else call.host.disk.write(call.path(out), text, mode & ~call.umask);
}

function signRequest(call: Call, options: Options): void {
  const body = new RegExp(`-----BEGIN ${REQUEST}-----([^-]*)`).exec(call.read(options.in ?? '-'))?.[1];
  const text = Buffer.from(body ?? fail('Unable to load certificate request input'), 'base64').toString();
  const { commonName, key } = JSON.parse(text) as { commonName: string; key: string };
  const extensions = options.extfile === undefined ? '' : call.read(options.extfile);
  const signer = { certificate: call.read(options.CA ?? ''), key: call.read(options.CAkey ?? '') };
  if (!isPair(signer)) fail('CA certificate and CA private key do not match');
  const profile: Profile = {
    commonName,
    names: [...extensions.matchAll(/\b(?:DNS|IP):([^,\s]+)/g)].map(([, name = '']) => name),
    usages: (['server', 'client'] as const).filter((usage) => extensions.includes(`${usage}Auth`)),
    isAuthority: extensions.includes('CA:TRUE'),
  };
  emit(call, options, certify(profile, key, signer, Number(options.days ?? 30) * DAY_MS));
}

function showCertificate(call: Call, options: Options): number {
  const [found] = certificatesIn(call.read(options.in ?? '-'));
  if (found === undefined) fail(`Could not find certificate from ${options.in ?? '<stdin>'}`);
  if ('subject' in options) call.out(`subject=${found.parsed.subject.replaceAll('\n', ', ')}\n`);
  if (options.ext !== undefined) {
    if (options.ext !== 'subjectKeyIdentifier') throw new NotSimulated(`openssl x509 -ext ${options.ext}`);
    const id = keyId(found).toString('hex').toUpperCase();
    call.out(`X509v3 Subject Key Identifier: \n    ${id.replace(/..(?!$)/g, '$&:')}\n`);
  }
  if (options.checkend !== undefined) {
    const ends = found.ends < Date.now() + Number(options.checkend) * 1000;
    call.out(`Certificate will ${ends ? '' : 'not '}expire\n`);
    return Number(ends);
  }
  if (!('noout' in options)) emit(call, options, found.pem);
  return 0;
}

const COMMANDS: Record<string, Command> = {
  dgst: {
    switches: 'sha256 sha512 r',
    run(call, options, [path = '-']) {
      if (!('r' in options)) throw new NotSimulated('openssl dgst without -r');
      const hash = createHash('sha512' in options ? 'sha512' : 'sha256').update(call.read(path), 'latin1');
      call.out(`${hash.digest('hex')} *${path === '-' ? 'stdin' : path}\n`);
    },
  },
  rand: { takes: 'hex', run: (call, { hex }) => call.out(`${randomBytes(Number(hex)).toString('hex')}\n`) },
  genrsa: { takes: 'out', run: (call, options) => emit(call, options, newKey(), 0o600) },
  req: {
    takes: 'key subj config extensions days out',
    switches: 'new sha256 x509',
    run(call, options) {
      const [key, commonName] = [call.read(options.key ?? ''), /^\/CN=([^/]*)$/.exec(options.subj ?? '')?.[1]];
      if (commonName === undefined) throw new NotSimulated(`openssl req -subj ${options.subj}`);
      if (!key.includes('PRIVATE KEY')) fail(`Could not find private key from ${options.key}`);
      const life = Number(options.days ?? 30) * DAY_MS;
      if ('x509' in options)
        return emit(call, options, certify({ commonName, isAuthority: true }, key, undefined, life));
      const request = JSON.stringify({ commonName, key: toPem('PUBLIC KEY', publicKeyOf(key)) });
      emit(call, options, toPem(REQUEST, Buffer.from(request)));
    },
  },
  x509: {
    takes: 'in out ext checkend days set_serial CA CAkey extfile',
    switches: 'req sha256 noout subject',
    run: (call, options) => ('req' in options ? signRequest(call, options) : showCertificate(call, options)),
  },
  verify: {
    takes: 'CAfile',
    switches: 'no_check_time',
    run(call, options, [path = '-']) {
      const [name, anyTime] = [path === '-' ? 'stdin' : path, 'no_check_time' in options];
      const holder = certificatesIn(call.read(path))[0]?.pem ?? '';
      const flaw = whyDistrusted(holder, call.read(options.CAfile ?? ''), { anyTime });
      if (flaw) call.err(`error ${name}: verification failed\n`);
      else call.out(`${name}: OK\n`);
      return flaw ? 2 : 0;
    },
  },
  s_client: {
    takes: 'connect',
    // The API server watches its certificate's file, and etcd reads its own at each handshake.
    run({ host, out }, options) {
      const { hostname: address, port } = new URL(`tcp://${options.connect}`);
      const peer = connect(host, { address, port: Number(port) });
      if (typeof peer === 'string') fail('connect:errno=111');
      const { process } = peer;
      const path = flagOf(process, 'tls-cert-file') ?? flagOf(process, 'cert-file') ?? process.env.ETCD_CERT_FILE;
      if (path === undefined) throw new NotSimulated(`TLS with ${process.program}`);
      out(`CONNECTED(00000003)\nServer certificate\n${certificatesIn(peer.host.disk.text(path) ?? '')[0]?.pem ?? ''}`);
    },
  },
};

export const openssl: Program = (call) => {
  const [verb = '', ...rest] = call.args;
  const command = COMMANDS[verb];
  if (command === undefined) throw new NotSimulated(`openssl ${verb}`);
  const [options, words]: [Options, string[]] = [{}, []];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const name = word.slice(1);
    if (!word.startsWith('-')) words.push(word);
    else if (command.takes?.split(' ').includes(name)) options[name] = rest.shift();
    else if (command.switches?.split(' ').includes(name)) options[name] = '';
    else throw new NotSimulated(`openssl ${verb} ${word}`);
  }
  try {
    return command.run(call, options, words);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    call.err(`${error.message}\n`);
    return 1;
  }
};
