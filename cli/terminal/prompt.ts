import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { Refused } from '../../cluster/problem.ts';
import { Interrupted } from '../exit.ts';

export const hasTerminal = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

interface Asking {
  hidden?: boolean;
  /** Withdraws the question. */
  signal?: AbortSignal;
}

/** Undefined at the end of input, or if withdrawn. Ctrl-C throws `Interrupted`. */
function readAnswer(question: string, { hidden = false, signal }: Asking): Promise<string | undefined> {
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0, signal });
  if (hidden) process.stderr.write(question);
  return new Promise((resolve, reject) => {
    let echoedNewline = false;
    reader.once('close', () => {
      if (!echoedNewline) process.stderr.write('\n');
      resolve(undefined);
    });
    reader.once('SIGINT', () => {
      reject(new Interrupted());
      reader.close();
    });
    reader.question(question, (answer) => {
      echoedNewline = !hidden;
      resolve(answer);
      reader.close();
    });
  });
}

/** Asks until the answer is one of the choices or its first letter. There is no default: a stray Enter decides nothing. */
export async function choose<T extends string>(
  question: string,
  choices: T[],
  signal?: AbortSignal,
): Promise<T | undefined> {
  for (;;) {
    const answer = (await readAnswer(`${question} [${choices.join('/')}] `, { signal }))?.trim().toLowerCase();
    if (answer === undefined) return undefined;
    const choice = choices.find((each) => answer === each || answer === each[0]);
    if (choice !== undefined) return choice;
  }
}

/** Only the exact word is a yes. */
export async function confirm(question: string, word: string, signal?: AbortSignal): Promise<'yes' | 'no' | undefined> {
  for (;;) {
    const answer = (await readAnswer(`${question} (${word}) to go on, or "no": `, { signal }))?.trim();
    if (answer === undefined) return undefined;
    if (answer === word) return 'yes';
    if (/^no?$/i.test(answer)) return 'no';
  }
}

let pipedLines: AsyncIterator<string, undefined> | undefined;

/** From the terminal without echo, or else the next line of standard input. */
export async function askPassword(label: string): Promise<string> {
  const password = process.stdin.isTTY
    ? await readAnswer(label, { hidden: true })
    : (
        await (pipedLines ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[
          Symbol.asyncIterator
        ]()).next()
      ).value;
  if (password === undefined)
    throw new Refused(`${label}none was given. Type it at a terminal, or pipe it in as a line.`);
  return password;
}
