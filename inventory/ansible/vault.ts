import { createDecipheriv, createHmac, pbkdf2Sync, timingSafeEqual } from 'node:crypto';
import { resolve } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import type { SecretRef } from '../../cluster/request.ts';
import { awsSecret } from '../secret-aws.ts';
import { decode, expandHome, isProgram, output, readBytes, readText } from './files.ts';
import type { Origin } from './inventory.ts';
import { refusal } from './refusal.ts';

const HEADER = /^\$ANSIBLE_VAULT;1\.[12];AES256(;[^\n]*)?\s/;

const isVault = (text: string): boolean => text.startsWith('$ANSIBLE_VAULT');

export async function vaultPassword(reference: SecretRef, directory: string): Promise<string> {
  if ('aws' in reference) {
    const password = (await awsSecret(reference.aws)).trim();
    if (password !== '') return password;
    throw new Refused(`The vault password in the secret ${reference.aws} is empty.`);
  }
  if ('env' in reference) {
    const password = process.env[reference.env];
    if (typeof password === 'string' && password !== '') return password;
    throw new Refused(`The vault password is to come from $${reference.env}, which is not set where the worker runs.`);
  }
  const file = resolve(directory, expandHome(reference.file));
  const password = isProgram(file)
    ? decode(await output(file, [], directory), file).replace(/^[\r\n]+|[\r\n]+$/g, '')
    : readText(file).trim();
  if (password === '') throw refusal({ file }, 'The vault password is empty.', 'Put the password in this file.');
  return password;
}

/** Opens Ansible's vault format, versions 1.1 and 1.2. Like Ansible, it tries every password whatever the label. */
export class Vault {
  readonly #passwords: readonly string[];

  constructor(passwords: readonly string[]) {
    this.#passwords = passwords;
  }

  decrypt(envelope: string, origin: Origin): string {
    const hex = envelope.trimStart().replace(HEADER, '').replace(/\s/g, '');
    const parts = /^[\da-f]+$/i.test(hex) ? Buffer.from(hex, 'hex').toString('latin1').split('\n') : [];
    const [salt, signature, ciphertext] = parts.map((part) => Buffer.from(part, 'hex'));
    if (salt === undefined || signature?.length !== 32 || ciphertext === undefined) {
      throw refusal(
        origin,
        'This vault is damaged, or is not in the format 1.1 or 1.2.',
        'Encrypt it again with ansible-vault.',
      );
    }
    for (const password of this.#passwords) {
      const keys = pbkdf2Sync(password, salt, 10_000, 80, 'sha256');
      if (!timingSafeEqual(createHmac('sha256', keys.subarray(32, 64)).update(ciphertext).digest(), signature))
        continue;
      const padded = createDecipheriv('aes-256-ctr', keys.subarray(0, 32), keys.subarray(64)).update(ciphertext);
      return decode(padded.subarray(0, padded.length - (padded.at(-1) ?? 0)), origin.file);
    }
    const cause = this.#passwords.length === 0 ? 'no vault password was given' : 'the vault password does not open it';
    throw refusal(
      origin,
      `This is encrypted, and ${cause}.`,
      'Give its password with --vault-password-file or --ask-vault-pass.',
    );
  }

  /** The text of a file, which may be encrypted as a whole. */
  read(file: string): { text: string; secret: boolean } {
    const text = decode(readBytes(file), file);
    return isVault(text) ? { text: this.decrypt(text, { file, line: 1 }), secret: true } : { text, secret: false };
  }
}
