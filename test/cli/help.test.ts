import { execFileSync, spawnSync } from 'node:child_process';
import { split } from 'shlex';
import { describe, expect, test } from 'vitest';
import { completionScript } from '../../cli/completion.ts';
import { examplesOf } from '../../cli/examples.ts';
import { parserFor } from '../../cli/program.ts';

const program = parserFor(async () => {});
const commands = program.commands.flatMap((top) =>
  top.commands.length > 0 ? top.commands.map((sub) => `${top.name()} ${sub.name()}`) : top.name(),
);

test.each(commands)('%s has examples, which the parser takes for that command', async (words) => {
  const examples = [...examplesOf(words).matchAll(/^ {2}keelson (.*?)( > .*)?$/gm)];
  expect(examples).not.toEqual([]);
  for (const [, example] of examples) {
    const named: string[] = [];
    await parserFor(async (_command, parser) => void named.push(parser.name())).parseAsync(split(example), {
      from: 'user',
    });
    expect(named).toEqual([words.split(' ').at(-1)]);
  }
});

const ASKING = {
  bash: 'read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _keelson; printf "%s\\n" "${COMPREPLY[@]}"',
  // In place of the completion system, which needs a terminal.
  zsh: 'compadd() { print -l -- ${(M)${(P)2}:#$PREFIX*} }; words=(${=LINE}); CURRENT=$#words; PREFIX=$words[-1]; _keelson',
  fish: 'complete --do-complete $LINE',
};

describe.each(Object.keys(ASKING))('completion in %s', (shell) => {
  test.skipIf(spawnSync(shell, ['--version']).error).each([
    ['keelson upg', ['upgrade']],
    ['keelson certs r', ['renew', 'rotate-ca']],
    ['keelson completion f', ['fish']],
    ['keelson fleet upgrade -i x --ye', ['--yes']],
    ['keelson fleet status --ye', []],
  ])('%s', (LINE, offered) => {
    const script = `${shell === 'zsh' ? 'compdef() {}\n' : ''}${completionScript(shell, program)}\n${ASKING[shell]}`;
    const lines = execFileSync(shell, ['-c', script], { env: { ...process.env, LINE }, encoding: 'utf8' }).split('\n');
    // fish adds looser matches of its own.
    expect(lines.filter((line) => line.startsWith(LINE.split(' ').at(-1)))).toEqual(offered);
  });
});
