/** Scripts about the programs that packages hold. */
import { KEELSON } from '../../layout.ts';
import { sh, type Script } from '../../shell.ts';
import type { Program } from '../../spec.ts';
import { ADOPTION_RECORD } from '../record.ts';

export const KUBERNETES_PROGRAMS = ['kubeadm', 'kubectl', 'kubelet'] as const;
export const PACKAGED: Program[] = [...KUBERNETES_PROGRAMS, 'cniPlugins', 'containerd', 'runc'];

/** Defines `owner_of FILE`. dpkg knows a file only by the side of a merged /usr that it was shipped on. */
export const OWNER_OF = sh`owner_of() {
  local owner
  if owner=$(dpkg-query --search "$1" 2>/dev/null || dpkg-query --search "\${1#/usr}" 2>/dev/null); then
    owner=\${owner##*$'\n'}; echo "\${owner%%[:,]*}"
  else
    owner=$(rpm --query --file --queryformat '%{NAME}\n' "$1" 2>/dev/null) && echo "\${owner%%$'\n'*}"
  fi
}`;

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
export function packagedFacts(pathOf: (program: Program) => string): Script {
  const each = PACKAGED.map((program) => {
    const [path, stamp] = [pathOf(program), `${KEELSON.programs}/${program}`];
    return sh`if [[ -e ${unfinishedMark(program)} ]]; then section ${`signature ${program}`}
elif moved_by_package ${path} ${stamp}; then
  version=$(${askVersion(program, path)})
  section ${`program ${program}`}; echo "\${version:-$(head -n 1 ${stamp})}"; echo "$signature"
fi`;
  });
  return sh`${OWNER_OF}
moved_by_package() {
  [[ -f $2 && ( -L $1 || -e ${ADOPTION_RECORD} ) ]] && signature=$(stat -L -c '%s %Y' "$1") &&
    [[ $signature != "$(tail -n 1 "$2")" ]] && owner_of "$(readlink -f "$1")" >/dev/null
}
${each}`;
}

/** ansible-kubeadm pins each package at a priority at which apt would take it back to the old version. */
export function movePin(name: string): Script {
  const pin = `/etc/apt/preferences.d/50-${name}`;
  return sh`if [[ -f ${pin} ]]; then
  sed -i -E "s/^(Pin: version) .*/\1 $(dpkg-query --show --showformat='\${Version}' ${name})/" ${pin}
fi`;
}
