import { constants } from 'node:os';
import { Readable, type Writable } from 'node:stream';
import type { ClientChannel } from 'ssh2';
import type { Login } from '../../cluster/login.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { Script } from '../../cluster/shell.ts';
import { framed, noRootShell, READY, stalledLogin, SUDO_PROMPT, wrongSudoPassword } from './root-shell.ts';
import { describeHop } from './route.ts';
import type { ExecOptions, ExecResult } from './shell.ts';

const START_SECONDS = 120;
const NOISE_BYTES = 16 * 1024;

export interface Job extends ExecOptions {
  login: Login;
  script: Script;
  signal: AbortSignal;
  outputBytes: number;
}

/** One output of a command: the login's noise up to the mark, and the script's own from there. */
class Output {
  started = false;
  #noise = Buffer.alloc(0);

  get noise(): string {
    return this.#noise.toString();
  }

  /** The part of a chunk that is the script's. */
  take(chunk: Buffer): Buffer {
    if (this.started) return chunk;
    const seen = Buffer.concat([this.#noise, chunk]);
    const mark = seen.indexOf(READY);
    this.started = mark >= 0;
    this.#noise = this.started ? seen.subarray(0, mark) : seen.subarray(-NOISE_BYTES);
    return seen.subarray(this.started ? mark + READY.length : seen.length);
  }
}

/**
 * Talks to a channel that runs `rootCommand`. Nothing is sent unasked: the password when sudo prompts, and the script
 * when bash is ready. So neither can be taken for the other.
 */
export async function runScript(channel: ClientChannel, job: Job): Promise<ExecResult> {
  const { login, signal, stdin } = job;
  const out = new Output();
  const err = new Output();
  const kept = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let keptBytes = 0;
  let passwordSent = false;
  let over = false;
  let written = Promise.resolve();

  let fail: (error: unknown) => void = () => {};
  const failed = new Promise<never>((_resolve, reject) => (fail = reject));
  const stall = (): void => fail(stalledLogin(login, out.noise + err.noise, START_SECONDS));
  const startTimer = setTimeout(stall, START_SECONDS * 1000).unref();
  if (signal.aborted) fail(signal.reason);
  signal.addEventListener('abort', () => fail(signal.reason));
  channel.on('error', fail);

  function keep(chunks: Buffer[], chunk: Buffer): void {
    keptBytes += chunk.length;
    if (keptBytes <= job.outputBytes) chunks.push(chunk);
    else fail(new NeedsPerson(`A script on ${describeHop(login)} printed more than ${job.outputBytes} bytes.`));
  }

  function forward(sink: Writable, chunk: Buffer): void {
    written = new Promise((resolve) => {
      const hasRoom = sink.write(chunk, (error) => {
        // A turn later, so that the stream's own 'error' event still finds a listener.
        if (error) return void setImmediate(fail, error);
        if (!hasRoom) channel.resume();
        resolve();
      });
      if (!hasRoom) channel.pause();
    });
  }

  function send(): void {
    clearTimeout(startTimer);
    channel.write(framed(job.script, stdin !== undefined));
    // Without input the channel is left open, because ssh2 sends no signal on one that has ended.
    if (stdin instanceof Readable) {
      const cut = (): void => {
        if (!stdin.readableEnded)
          fail(stdin.errored ?? new Error(`The input for ${describeHop(login)} was cut short.`));
      };
      if (stdin.destroyed) cut();
      stdin.once('close', cut).pipe(channel);
    } else if (stdin !== undefined) channel.end(stdin);
  }

  channel.on('data', (data: Buffer) => {
    if (over) return;
    const wasStarted = out.started;
    const chunk = out.take(data);
    if (out.started && !wasStarted) send();
    if (chunk.length === 0) return;
    if (job.stdout) forward(job.stdout, chunk);
    else keep(kept.stdout, chunk);
  });
  channel.stderr.on('data', (data: Buffer) => {
    if (over) return;
    keep(kept.stderr, err.take(data));
    if (out.started || err.started || login.sudoPassword === undefined) return;
    const prompts = err.noise.split(SUDO_PROMPT).length - 1;
    if (prompts > 1) fail(wrongSudoPassword(login));
    else if (prompts === 1 && !passwordSent) {
      passwordSent = true;
      channel.write(`${login.sudoPassword}\n`);
    }
  });

  try {
    const code = await Promise.race([failed, exitCode(channel)]);
    await Promise.race([failed, written]);
    if (code === undefined) throw new Error(`Lost the SSH session on ${describeHop(login)} before its script ended.`);
    if (!out.started) throw noRootShell(login, out.noise + err.noise, code);
    return { code, stdout: Buffer.concat(kept.stdout).toString(), stderr: Buffer.concat(kept.stderr).toString() };
  } catch (error) {
    channel.signal('TERM');
    throw error;
  } finally {
    over = true;
    clearTimeout(startTimer);
    if (stdin instanceof Readable) stdin.unpipe(channel);
    channel.resume().close();
  }
}

/** Once both outputs have ended. Undefined if the channel closed with no word of how the command did. */
async function exitCode(channel: ClientChannel): Promise<number | undefined> {
  const [code] = await Promise.all([
    new Promise<number | undefined>((resolve) => {
      channel.once('close', (status: number | null | undefined, signal?: NodeJS.Signals) => {
        resolve(signal ? 128 + (constants.signals[signal] ?? 127) : (status ?? undefined));
      });
    }),
    new Promise((resolve) => channel.stderr.once('end', resolve)),
  ]);
  return code;
}
