import type { Login } from '../../cluster/login.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { Script } from '../../cluster/shell.ts';
import { describeHop, lastWords } from './route.ts';

// Neither mark stands as such in the command line, which sudo and shells repeat in their errors.
/** Printed on both outputs once bash runs as root. What comes before it is the login's noise. */
export const READY = 'keelson-ready\n';
export const SUDO_PROMPT = 'keelson%password:';

/**
 * Takes the script from standard input. It skips lines up to the script's header, so a password that sudo left unread
 * is dropped, and it runs nothing unless every byte came. It has no single quote, backslash, `!` or line break, so that
 * within single quotes it means the same to sh, csh and fish.
 */
const LOADER = [
  'export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:$PATH',
  'umask 022',
  'cd /',
  'echo keelson-"ready"',
  'echo keelson-"ready" >&2',
  'until [ "${_mark-}" = keelson-script ]; do read -r _mark _size _input || exit 125; done',
  'IFS= read -r -N "$_size" _script || exit 125',
  '[ "$_input" = open ] || exec </dev/null',
  'unset _mark _size _input',
  'set -euo pipefail',
  'eval "$_script"',
].join('; ');

/** The command for the user's login shell. It is the same for every script, and holds no value of the user's. */
export function rootCommand(login: Login): string {
  const bash = `bash --norc -c '${LOADER}'`;
  if (login.user === 'root') return `exec env LC_ALL=C ${bash}`;
  if (login.sudoPassword === undefined) return `exec env LC_ALL=C sudo -H -n -- ${bash}`;
  if (/[\r\n\0]/.test(login.sudoPassword)) {
    throw new NeedsPerson(
      `The sudo password for ${describeHop(login)} has a line break or a NUL in it, which sudo cannot read. ` +
        'Correct `ansible_become_password`.',
    );
  }
  return `exec env LC_ALL=C sudo -H -S -p '${SUDO_PROMPT.replace('%', '%%')}' -- ${bash}`;
}

export function framed(script: Script, hasInput: boolean): Buffer {
  const body = `${script.source}\n`;
  return Buffer.from(`\nkeelson-script ${Buffer.byteLength(body)} ${hasInput ? 'open' : 'closed'}\n${body}`);
}

const WRONG_PASSWORD = 'sudo refused the password. Correct `ansible_become_password`, or pass -K.';

const CAUSES: [RegExp, string][] = [
  [
    /password is required|interactive authentication is required/i,
    'sudo needs a password. Pass -K, set `ansible_become_password`, or give the user NOPASSWD in sudoers.',
  ],
  [
    /not in the sudoers|not allowed to (execute|run)|may not run sudo|afraid I can't do that/,
    'sudo does not let this user run bash as root. Grant that in sudoers, or log in as another user.',
  ],
  [/must have a tty/, 'sudo demands a terminal. Turn off `requiretty` for this user in sudoers.'],
  [/password (has |is )?expired|password change required/i, 'the password has expired. Log in by hand and change it.'],
  [/incorrect password|Sorry, try again|Authentication failed/, WRONG_PASSWORD],
  [/env: .{0,12}sudo\W*: No such file/, 'sudo is not installed. Install it, or log in as root.'],
  [/(env|sudo(-rs)?): .{0,12}bash\W*: (No such file|command not found)/, 'bash is not installed. Install it.'],
];

export function wrongSudoPassword(login: Login): NeedsPerson {
  return new NeedsPerson(`Cannot get a root shell as ${describeHop(login)}: ${WRONG_PASSWORD}`);
}

/** Why the command ended before bash ran as root, going by what it printed. */
export function noRootShell(login: Login, output: string, code: number): Error {
  const opening = `Cannot get a root shell as ${describeHop(login)}`;
  const cause = CAUSES.find(([pattern]) => pattern.test(output))?.[1];
  if (cause) return new NeedsPerson(`${opening}: ${cause}`);
  const ended = `${opening}: the login ended with status ${code} and said "${redacted(login, output)}".`;
  // These pass: the host is starting or stopping.
  if (code > 128 || /System is (booting up|going down)/.test(output)) return new Error(ended);
  return new NeedsPerson(
    `${ended} Check that this user can run \`${login.user === 'root' ? '' : 'sudo '}bash\` over ssh.`,
  );
}

export function stalledLogin(login: Login, output: string, seconds: number): Error {
  return new Error(
    `No root shell started as ${describeHop(login)} in ${seconds} s, and the login said "${redacted(login, output)}". ` +
      "Check whether sudo or the user's shell profile waits for an answer.",
  );
}

function redacted({ password, sudoPassword }: Login, output: string): string {
  let text = output.replaceAll(SUDO_PROMPT, '');
  for (const secret of [password, sudoPassword]) if (secret) text = text.replaceAll(secret, '***');
  return lastWords(text);
}
