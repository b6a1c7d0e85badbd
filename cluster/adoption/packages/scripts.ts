/** What Keelson keeps on a host about programs that packages hold. */
import { KEELSON } from '../../layout.ts';
import { sh, type Script } from '../../shell.ts';
import type { Program } from '../../spec.ts';

/** There from before a package changes until its hold, its pin and its record are right again. */
export function unfinishedMark(program: Program): string {
  return `${KEELSON.programs}/${program}.unfinished`;
}

/** Prints the program's version as 1.2.3, or nothing. */
export function askVersion(program: Program, path: string): Script {
  const words: Partial<Record<Program, string[]>> = {
    kubeadm: ['version', '--output=short'],
    kubectl: ['version', '--client'],
    cniPlugins: [],
  };
  // A CNI plugin goes on to list the versions of the specification.
  return sh`{ ${path} ${words[program] ?? ['--version']} </dev/null 2>&1 || true; } | sed -nE '/protocol/q; s/^(.*[ v])?([0-9]+\.[0-9]+\.[0-9]+).*/\2/p; T; q'`;
}

/**
 * For the end of the script of facts, whose sections it overrides. The system's own updates may move a package, and
 * that is not drift: the program is then at the version that it says.
 */
export function packagedFacts(programs: [Program, path: string][]): Script {
  return sh`${programs.map(([program, path]) => {
    const stamp = `${KEELSON.programs}/${program}`;
    return sh`if [[ -e ${unfinishedMark(program)} ]]; then section ${`signature ${program}`}
elif [[ -f ${stamp} ]] && signature=$(stat -L -c '%s %Y' ${path}) && [[ $signature != "$(tail -n 1 ${stamp})" ]]; then
  version=$(${askVersion(program, path)})
  section ${`program ${program}`}; echo "\${version:-$(head -n 1 ${stamp})}"; echo "$signature"
fi`;
  })}`;
}

/** ansible-kubeadm pins each package at a priority at which apt would take it back to the old version. */
export function movePin(name: string): Script {
  const pin = `/etc/apt/preferences.d/50-${name}`;
  return sh`if [[ -f ${pin} ]]; then
  sed -i -E "s/^(Pin: version) .*/\1 $(dpkg-query --show --showformat='\${Version}' ${name})/" ${pin}
fi`;
}
