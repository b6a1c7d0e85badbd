import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Refused } from '../../cluster/problem.ts';

/** Keeps a signature made for anything else, such as a git commit, from passing as a verdict. */
const NAMESPACE = 'keelson';
const ARMOUR = /-----(BEGIN|END) SSH SIGNATURE-----|\s/g;

function sshKeygen(args: string[], input: string, timeout = 0): Promise<{ ok: boolean; output: string }> {
  return new Promise((resolve, reject) => {
    const child = execFile('ssh-keygen', args, { timeout }, (error, stdout, stderr) => {
      if (error?.code === 'ENOENT') reject(new Refused('Signed verdicts need ssh-keygen. Install the OpenSSH client.'));
      else resolve({ ok: !error, output: error ? stderr.trim().replace(/\s*\n/g, ' ') : stdout });
    });
    // It closes its input unread when it has no key to use, and then says so itself.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** Signs with a private key's file, or through the SSH agent when given the public key's. Returns one line. */
export async function sign(keyFile: string, text: string): Promise<string> {
  const { ok, output } = await sshKeygen(['-Y', 'sign', '-n', NAMESPACE, '-f', keyFile], text);
  if (!ok) throw new Refused(`Could not sign with ${keyFile}: ${output}`);
  return output.replace(ARMOUR, '');
}

/** Checks a signature, with or without its armour, against an allowed-signers file. Returns the key's fingerprint. */
export async function verifySignature(keysFile: string, name: string, text: string, proof: string): Promise<string> {
  const keys = await readFile(keysFile).catch((error: Error) => {
    throw new Refused(`The worker cannot read KEELSON_APPROVER_KEYS: ${error.message}`);
  });
  const folder = await mkdtemp(join(tmpdir(), 'keelson-verdict-'));
  try {
    const [signers, signature] = [join(folder, 'signers'), join(folder, 'signature')];
    // ssh-keygen would take a byte-order mark as part of the first name.
    await writeFile(signers, new TextDecoder().decode(keys).replaceAll('\r', ''));
    await writeFile(
      signature,
      `-----BEGIN SSH SIGNATURE-----\n${proof.replace(ARMOUR, '')}\n-----END SSH SIGNATURE-----\n`,
    );
    const args = ['-Y', 'verify', '-n', NAMESPACE, '-f', signers, '-I', name, '-s', signature];
    const { ok, output } = await sshKeygen(args, text, 10_000);
    const fingerprint = ok ? /SHA256:\S+/.exec(output)?.[0] : undefined;
    if (fingerprint !== undefined) return fingerprint;
    throw new Refused(
      `The signature is not one of "${text.trim()}" by a key that KEELSON_APPROVER_KEYS lists for ${name}. ` +
        output.replaceAll(signers, keysFile),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
