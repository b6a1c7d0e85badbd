import { createHash, createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import type { SshHop } from '../../cluster/login.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { isForgotten } from '../../inventory/disk.ts';
import { matchesPatterns } from '../../inventory/login/patterns.ts';
import { describeHop } from './route.ts';

interface Entry {
  marker: string | undefined;
  type: string;
  key: Buffer;
  file: string;
  line: number;
}

const ALGORITHMS: [algorithm: ServerHostKeyAlgorithm, keyType: string][] = [
  ['ssh-ed25519', 'ssh-ed25519'],
  ['ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp256'],
  ['ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp384'],
  ['ecdsa-sha2-nistp521', 'ecdsa-sha2-nistp521'],
  ['rsa-sha2-512', 'ssh-rsa'],
  ['rsa-sha2-256', 'ssh-rsa'],
  ['ssh-rsa', 'ssh-rsa'],
];

/** Recorded types come first: a server has several keys, and shows the first type that it is asked for. */
export function hostKeyAlgorithms(hop: SshHop): ServerHostKeyAlgorithm[] {
  const trusted = entriesOf(hop, recordedName(hop)).filter(({ marker }) => marker === undefined);
  const rank = (keyType: string): number => (trusted.some(({ type }) => type === keyType) ? 0 : 1);
  return ALGORITHMS.toSorted(([, a], [, b]) => rank(a) - rank(b)).map(([algorithm]) => algorithm);
}

/** Throws unless the key is recorded, or is new and may be recorded. Synchronous, so no two logins record it twice. */
export function verifyHostKey(hop: SshHop, key: Buffer): void {
  const name = recordedName(hop);
  const entries = entriesOf(hop, name);
  const trusted = entries.filter(({ marker }) => marker === undefined);
  // As in OpenSSH, a record without the port vouches for a key, but does not speak against another.
  const portless = trusted.length === 0 && name.startsWith('[') ? entriesOf(hop, hop.address.toLowerCase()) : [];
  const matching = [...entries, ...portless].filter((entry) => entry.key.equals(key));
  const shown = `${keyType(key)} ${fingerprint(key)}`;

  const revoked = matching.find(({ marker }) => marker === '@revoked');
  if (revoked) {
    throw new NeedsPerson(
      `The host key of ${describeHop(hop)} (${shown}) is revoked in ${revoked.file}:${revoked.line}. ` +
        'Give the host a new key and record that one.',
    );
  }
  if (matching.some(({ marker }) => marker === undefined)) return;

  const old = trusted.find(({ type }) => type === keyType(key)) ?? trusted[0];
  if (old) {
    throw new NeedsPerson(
      `The host key of ${describeHop(hop)} has changed: it shows ${shown}, and ${old.file}:${old.line} records ` +
        `${old.type} ${fingerprint(old.key)}. Someone may be intercepting the connection. If the host was rebuilt, ` +
        `remove the old key with: ssh-keygen -R '${name}' -f '${old.file}'`,
    );
  }
  if (hop.newHostKeys === 'refuse') {
    const authority = entries.some(({ marker }) => marker === '@cert-authority');
    throw new NeedsPerson(
      `The host key of ${describeHop(hop)} is not known: it shows ${shown}, which is not in ` +
        `${hop.knownHostsFiles.join(' or ')}. ${authority ? 'Keelson cannot check host certificates. ' : ''}` +
        'If that fingerprint is right, pass `--accept-new-host-keys` or set `keelson_accept_new_host_keys: true`.',
    );
  }
  record(hop, `${name} ${keyType(key)} ${key.toString('base64')}\n`);
}

function recordedName({ address, port, hostKeyAlias }: SshHop): string {
  return (hostKeyAlias ?? (port === 22 ? address : `[${address}]:${port}`)).toLowerCase();
}

function entriesOf(hop: SshHop, name: string): Entry[] {
  return hop.knownHostsFiles.flatMap((file) =>
    read(hop, file)
      .split('\n')
      .flatMap((text, index) => {
        const fields = text.trim().split(/\s+/);
        const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
        const [hosts = '', type = '', key] = fields;
        if (key === undefined || hosts.startsWith('#') || !covers(hosts, name)) return [];
        return [{ marker, type, key: Buffer.from(key, 'base64'), file, line: index + 1 }];
      }),
  );
}

function covers(hosts: string, name: string): boolean {
  if (!hosts.startsWith('|1|')) return matchesPatterns(hosts.toLowerCase().split(','), name);
  const [salt = '', hash] = hosts.slice(3).split('|');
  return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
}

function read(hop: SshHop, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return '';
    throw new NeedsPerson(
      `Cannot check the host key of ${describeHop(hop)} against ${file}: ${message}. Make that file readable.`,
    );
  }
}

function record(hop: SshHop, line: string): void {
  const [file] = hop.knownHostsFiles;
  // Each worker would take whatever key it is shown first, which is no check at all.
  if (file !== undefined && isForgotten(file)) {
    throw new NeedsPerson(
      `The host key of ${describeHop(hop)} is not known, and this worker would not remember it in ${file}. ` +
        `If it is right, add this line where that file comes from: ${line.trim()}`,
    );
  }
  try {
    if (file === undefined) throw new Error('no known_hosts file is set');
    const lastLineIsOpen = /[^\n]/.test(read(hop, file).slice(-1));
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, lastLineIsOpen ? `\n${line}` : line, { mode: 0o600 });
  } catch (error) {
    throw new NeedsPerson(
      `Cannot record the host key of ${describeHop(hop)}: ${(error as Error).message}. ` +
        'Name a writable file with `-o UserKnownHostsFile=` in `ansible_ssh_common_args`.',
    );
  }
}

function keyType(key: Buffer): string {
  return key.toString('latin1', 4, 4 + key.readUInt32BE(0));
}

function fingerprint(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replaceAll('=', '')}`;
}
