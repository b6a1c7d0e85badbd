/** A function's own variables are shown to whoever may describe it, and its disk starts empty. So it is set up from a secret. */
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import { isWithin } from '../../inventory/disk.ts';
import { awsSecret, fieldsIn } from '../../inventory/secret-aws.ts';

/** Lambda may use a process again, and a setting that was taken out of the secret must then be gone. */
let undo: (() => unknown)[] = [];

function setVariable(name: string, value: string): void {
  const before = process.env[name];
  undo.push(() => (before === undefined ? Reflect.deleteProperty(process.env, name) : (process.env[name] = before)));
  process.env[name] = value;
}

async function writeInHome(path: string, text: string): Promise<void> {
  undo.push(() => rm(path, { force: true }));
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  // OpenSSH takes no key that lacks its last newline or has Windows's, which is how consoles save them.
  await writeFile(path, text.replaceAll('\r\n', '\n').replace(/\n?$/, '\n'), { mode: 0o600 });
}

/** The secret is a JSON object of text. A key is a variable's name, or `~/PATH` for a file. */
export async function loadSettings(): Promise<void> {
  // Specs hold paths under it, so it is the same in every invocation.
  const home = (process.env.HOME = join(tmpdir(), 'keelson'));
  await mkdir(home, { recursive: true, mode: 0o700 });
  for (const step of undo.reverse()) await step();
  undo = [];
  const id = process.env.KEELSON_SETTINGS_SECRET;
  if (!id) return;
  const fields = fieldsIn(await awsSecret(id));
  if (fields === undefined) throw new Refused(`The secret ${id} must be a JSON object of variables and files.`);
  for (const [index, [key, value]] of [...fields].entries()) {
    const path = join(home, key.slice(2));
    // Neither is quoted, since either may be a secret in the wrong place.
    const entry = `Entry ${index + 1} of the secret ${id}`;
    if (typeof value === 'object') throw new Refused(`${entry} must be text.`);
    if (/^[a-z_]\w*$/i.test(key)) setVariable(key, String(value));
    else if (key.startsWith('~/') && isWithin(dirname(path), home)) await writeInHome(path, String(value));
    else throw new Refused(`${entry} is named neither as a variable nor as ~/PATH.`);
  }
}
