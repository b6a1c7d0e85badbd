import { readFile } from 'node:fs/promises';
import ssh2 from 'ssh2';
import type { AnyAuthMethod, AuthHandlerMiddleware, BaseAgent, ParsedKey, Prompt } from 'ssh2';
import type { SshHop } from '../../cluster/login.ts';
import { lastWords } from './route.ts';

const AGENT_TIMEOUT_MS = 10_000;

interface Attempt {
  label: string;
  auth: AnyAuthMethod;
}

/** One login's ways to prove who we are. */
export interface Credentials {
  next: AuthHandlerMiddleware;
  /** What was tried and what could not be, for the error if nothing worked. */
  account(): string;
}

/** Decrypting a key takes a good part of a second, so all hosts share the outcome. */
export type KeyCache = Map<string, ParsedKey | Error>;

export function agentSocketOf(hop: SshHop): string | undefined {
  return hop.agentSocket === 'none' ? undefined : (hop.agentSocket ?? process.env.SSH_AUTH_SOCK) || undefined;
}

export async function credentialsOf(hop: SshHop, cache: KeyCache): Promise<Credentials> {
  const notes: string[] = [];
  const untried = [...(await keyAttempts(hop, cache, notes)), ...passwordAttempts(hop, notes)];
  const tried: Attempt[] = [];
  let allowed: string[] = [];

  return {
    next(methods: string[] | null, _partial, proceed) {
      if (methods === null) return proceed({ type: 'none', username: hop.user });
      allowed = methods;
      let index = untried.findIndex(({ auth }) => methods.includes(auth.type === 'agent' ? 'publickey' : auth.type));
      // ssh2 keeps the old list after an agent's key, even if the server took the key and now wants a password too.
      if (index < 0 && tried.at(-1)?.auth.type === 'agent') index = 0;
      const [attempt] = index < 0 ? [] : untried.splice(index, 1);
      if (attempt) tried.push(attempt);
      // `false` gives up; the typings lack it.
      proceed(attempt?.auth ?? (false as never));
    },
    account() {
      const labels = [...new Set(tried.map(({ label }) => label))];
      return [
        labels.length > 0 ? `It refused ${labels.join(', ')}.` : 'There was no key or password that it takes.',
        `It takes: ${lastWords(allowed.join(', '))}.`,
        ...notes,
      ].join(' ');
    },
  };
}

/** Named keys go first, since sshd hangs up after six wrong ones and an agent may hold more. */
async function keyAttempts(hop: SshHop, cache: KeyCache, notes: string[]): Promise<Attempt[]> {
  const username = hop.user;
  const held = await agentKeys(hop, notes);
  const attempts: Attempt[] = [];
  for (const file of hop.identityFiles) {
    const label = `the key ${file}`;
    const text = await readFile(file, 'utf8').catch((error: Error) => error);
    const key = text instanceof Error ? text : parse(text, hop.passphrase, cache);
    const publicHalf = key instanceof Error ? await publicHalfOf(file, text) : key.getPublicSSH();
    const index = held.findIndex(({ blob }) => publicHalf.includes(blob));
    const [inAgent] = index < 0 ? [] : held.splice(index, 1);

    if (!(key instanceof Error) && key.isPrivateKey()) {
      attempts.push({ label, auth: { type: 'publickey', username, key } });
    } else if (inAgent) {
      attempts.push({ label, auth: { type: 'agent', username, agent: inAgent.agent } });
    } else {
      notes.push(`The key file ${file} ${whyUnusable(text, key)}.`);
    }
  }
  if (hop.identitiesOnly) return attempts;
  const others = held.map(({ agent }): Attempt => {
    return { label: `the agent's keys (${held.length})`, auth: { type: 'agent', username, agent } };
  });
  return [...attempts, ...others];
}

function parse(text: string, passphrase: string | undefined, cache: KeyCache): ParsedKey | Error {
  const id = JSON.stringify([text, passphrase]);
  const key = cache.get(id) ?? [ssh2.utils.parseKey(text, passphrase)].flat()[0] ?? new Error('It holds no key');
  cache.set(id, key);
  return key;
}

/** Bytes that contain the public key: OpenSSH's format leaves it unencrypted, and older ones keep it beside. */
async function publicHalfOf(file: string, text: string | Error): Promise<Buffer> {
  const beside = await readFile(`${file}.pub`, 'utf8').catch(() => '');
  const body = text instanceof Error ? '' : text.replace(/-----[A-Z ]+-----/g, '');
  return Buffer.concat([Buffer.from(beside.split(' ')[1] ?? '', 'base64'), Buffer.from(body, 'base64')]);
}

function whyUnusable(text: string | Error, key: ParsedKey | Error): string {
  if (text instanceof Error) return `cannot be read (${text.message})`;
  if (!(key instanceof Error)) return 'is a public key, and no agent holds its private half';
  if (/passphrase/i.test(key.message)) {
    return 'is encrypted, and its passphrase is missing or wrong: load it with ssh-add, or set `keelson_ssh_key_passphrase`';
  }
  return `cannot be used (${key.message}): load it with ssh-add, or rewrite it in OpenSSH's format with ssh-keygen -p`;
}

/** Each of the agent's keys as an agent of its own, so that they can be ordered and left out. */
async function agentKeys(hop: SshHop, notes: string[]): Promise<{ blob: Buffer; agent: BaseAgent }[]> {
  const socket = agentSocketOf(hop);
  if (socket === undefined) return [];
  const whole = new ssh2.OpenSSHAgent(socket);
  const keys = await new Promise<ParsedKey[] | undefined>((resolve) => {
    const timer = setTimeout(() => resolve(undefined), AGENT_TIMEOUT_MS).unref();
    whole.getIdentities((_error, identities) => {
      clearTimeout(timer);
      resolve(identities as ParsedKey[] | undefined);
    });
  });
  if (keys === undefined) notes.push(`The SSH agent at ${socket} does not answer.`);
  return (keys ?? []).map((key) => {
    const agent = new ssh2.OpenSSHAgent(socket);
    agent.getIdentities = (done) => done(undefined, [key]);
    return { blob: key.getPublicSSH(), agent };
  });
}

function passwordAttempts({ user: username, password }: SshHop, notes: string[]): Attempt[] {
  if (password === undefined) return [];
  let answered = false;
  // Only the first hidden question gets the password: a later one asks for a code, or for a new password.
  const answer = ({ prompt, echo }: Prompt): string => {
    if (echo || answered) {
      notes.push(`Keelson has no answer to "${lastWords(prompt)}".`);
      return '';
    }
    answered = true;
    return password;
  };
  return [
    { label: 'the password', auth: { type: 'password', username, password } },
    {
      label: 'the password',
      auth: {
        type: 'keyboard-interactive',
        username,
        prompt: (_name, _instructions, _language, prompts, finish) => finish(prompts.map(answer)),
      },
    },
  ];
}
