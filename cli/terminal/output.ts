import { describeProblem, type Problem } from '../../cluster/problem.ts';
import { coloured, paint, type Line } from './text.ts';

export function problemLine(problem: Problem): Line {
  return coloured(problem.severity === 'error' ? 'red' : 'yellow', `${problem.severity}: ${describeProblem(problem)}`);
}

function write(stream: NodeJS.WriteStream, lines: Line[]): void {
  if (lines.length > 0) stream.write(lines.map((line) => `${paint(line, stream)}\n`).join(''));
}

/** Keeps standard output to one JSON value under `--json`, and keeps hosts' text from steering the terminal. */
export class Output {
  /** Where text for people goes. */
  readonly stream: NodeJS.WriteStream;
  private answered = false;

  constructor(readonly json: boolean) {
    this.stream = json ? process.stderr : process.stdout;
  }

  print(lines: Line | Line[]): void {
    write(this.stream, [lines].flat());
  }

  /** Something beside the command's result. */
  note(line: Line): void {
    write(process.stderr, [line]);
  }

  problems(problems: readonly Problem[]): void {
    write(process.stderr, problems.map(problemLine));
  }

  /** The command's result under `--json`. Only the first counts. */
  value(value: unknown): void {
    if (this.json) this.printJson(value);
  }

  printJson(value: unknown): void {
    if (this.answered) return;
    this.answered = true;
    // JSON.stringify leaves these control characters as they are.
    const text = JSON.stringify(value, null, 2).replace(
      /[\x7f-\x9f]/g,
      (raw) => `\\u00${raw.charCodeAt(0).toString(16)}`,
    );
    process.stdout.write(`${text}\n`);
  }
}
