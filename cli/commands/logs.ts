import { Option } from 'commander';
import type { CommandOutput, HostOutput, StepOutput } from '../../cluster/step-output.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { coloured, indent, type Line } from '../terminal/text.ts';

function commandLines({ what, code, output }: CommandOutput): Line[] {
  return [coloured('dim', `  ${what}${code ? ` (exit ${code})` : ''}`), ...(output ? [indent(output, 4)] : [])];
}

function stepLines({ time, workflowId, step, attempt, host, ranOn, commands, error }: StepOutput): Line[] {
  const notes = [ranOn !== host && `through ${ranOn}`, attempt > 1 && `attempt ${attempt}`, `workflow ${workflowId}`];
  const head = `${time.slice(0, 19).replace('T', ' ')} UTC  ${step}: ${error === undefined ? 'done' : 'failed'}`;
  return [
    coloured(error === undefined ? 'bold' : 'red', `${head} (${notes.filter(Boolean).join(', ')})`),
    ...commands.flatMap(commandLines),
    // The rest of an error is the end of the output above.
    ...(error ? [coloured('red', indent(error.split('\n')[0] ?? '', 2))] : []),
  ];
}

export const logs: Command<ClusterOptions & { step?: string; all?: boolean }> = {
  usage: 'logs <host>',
  summary: "show what each step of a host's latest operation printed",
  options: [
    ...clusterOptions,
    new Option('--step <text>', 'only steps with this in their name, such as drain'),
    new Option('--all', 'earlier operations too'),
  ],
  async run(options, output, [host]) {
    const { runErrand } = await import('../errand.ts');
    const { step, all } = options;
    const found = await runErrand<HostOutput>('inspectCluster', options, output, { view: 'logs', host, step, all });
    const running = found.running.length > 0 ? [coloured('bold', 'Still running:')] : [];
    const lines = [...found.steps.flatMap(stepLines), ...running, ...found.running.flatMap(commandLines)];
    output.problems(found.problems);
    output.print(
      lines.length > 0 ? lines : `No step${step ? ` with "${step}" in its name` : ''} is logged for ${host}.`,
    );
    output.value(found);
    return EXIT.done;
  },
};
