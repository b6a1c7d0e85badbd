/** Completion scripts, written from the parser, so that a new command or flag is in them. */
import type { Command as Parser } from 'commander';

interface Level {
  /** The words that lead here, such as `certs renew`. Empty at the top. */
  path: string;
  commands: string[];
  flags: string[];
}

function levelsOf(parser: Parser, path = ''): Level[] {
  const help = parser.createHelp();
  const flags = help.visibleOptions(parser).flatMap(({ long }) => long ?? []);
  const choices = parser.registeredArguments[0]?.argChoices ?? [];
  return [
    { path, commands: [...parser.commands.map((command) => command.name()), ...choices], flags },
    ...parser.commands.flatMap((command) => levelsOf(command, `${path} ${command.name()}`.trim())),
  ];
}

/** Where it offers nothing, the shell offers files. */
function bash(levels: Level[]): string {
  const cases = levels
    .toReversed()
    .map(
      ({ path, commands, flags }) =>
        `    '${path && `${path} `}'*) commands='${commands.join(' ')}' flags='${flags.join(' ')}' ;;`,
    );
  return `_keelson() {
  local typed=\${COMP_WORDS[COMP_CWORD]} before='' commands flags word
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do before+="$word "; done
  case $before in
${cases.join('\n')}
  esac
  [[ $typed == -* ]] && commands=$flags
  COMPREPLY=()
  for word in $commands; do [[ $word == "$typed"* ]] && COMPREPLY+=("$word"); done
  return 0
}
complete -o default -F _keelson keelson`;
}

function zsh(levels: Level[]): string {
  const cases = levels
    .toReversed()
    .map(
      ({ path, commands, flags }) =>
        `    '${path && `${path} `}'*) names=(${commands.join(' ')}) flags=(${flags.join(' ')}) ;;`,
    );
  return `_keelson() {
  local -a names flags
  case "\${words[2,CURRENT-1]} " in
${cases.join('\n')}
  esac
  if [[ $PREFIX == -* ]]; then compadd -a flags; elif (( $#names )); then compadd -a names; else _files; fi
}
compdef _keelson keelson`;
}

function fish(levels: Level[]): string {
  const lines = levels.flatMap(({ path, commands, flags }) => {
    const here = `complete -c keelson -n '__keelson_at "${`keelson ${path}`.trim()}${commands.length > 0 ? '$' : '( |$)'}"'`;
    return [
      ...(commands.length > 0 ? [`${here} -f -a '${commands.join(' ')}'`] : []),
      `${here} ${flags.map((flag) => `-l ${flag.slice(2)}`).join(' ')}`,
    ];
  });
  const at = `string match -qr -- "^$argv[1]" (string join -- ' ' keelson (commandline -opc)[2..]; true)`;
  return `function __keelson_at\n  ${at}\nend\n${lines.join('\n').replaceAll('$', '\\$')}`;
}

const WRITERS = { bash, zsh, fish };

export type Shell = keyof typeof WRITERS;
export const SHELLS = Object.keys(WRITERS) as Shell[];

export function completionScript(shell: Shell, program: Parser): string {
  return WRITERS[shell](levelsOf(program));
}
