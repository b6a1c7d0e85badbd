/** The parts of bash that Keelson's scripts rest on. */
import { sh } from '../../cluster/shell.ts';
import type { Case } from './case.ts';

const FAILURES: Case[] = [
  { name: 'a failed command ends the script', script: 'echo a; (exit 3); echo b', code: 3, stdout: 'a\n' },
  { name: 'a failed stage fails its pipeline', script: '(exit 4) | cat; echo b', code: 4, stdout: '' },
  { name: 'an unset variable ends the script', script: 'echo "$nothing" || true', code: 1, stderr: /unbound variable/ },
  { name: 'a missing program gives 127', script: 'no-such-program', code: 127, stderr: /command not found/ },
  { name: 'a test that fails last is the status', script: '[[ -e x ]] && exit; echo a; [[ -e x ]] && exit', code: 1 },
  {
    name: 'a failure ends nothing where it is being tested',
    script: 'f() { false; echo went on; }; f || echo no; if (false; echo too); then ! true; fi; ! f; echo $?',
    stdout: 'went on\ntoo\nwent on\n1\n',
  },
  {
    name: 'a substitution fails an assignment, but not a command or a declaration',
    script: 'echo "$(false; echo a)"; f() { local x=$(false); echo b; }; f; x=$(exit 5); echo c',
    code: 5,
    stdout: 'a\nb\n',
  },
  {
    name: 'a redirection that fails does not run its command',
    script: '{ read -r token <lease && echo read; } || exit 97',
    code: 97,
    stdout: '',
    stderr: /lease: No such file or directory/,
  },
  {
    name: 'a trap runs once, at the end of its own shell, and keeps the status',
    script: `trap 'echo outer' EXIT; (trap 'echo inner' EXIT); (trap 'echo no' EXIT; trap - EXIT); x=$(echo a); exit 6`,
    code: 6,
    stdout: 'inner\nouter\n',
  },
  {
    name: 'a trap runs when its shell is terminated',
    script: `timeout 0.3 bash -c 'trap "echo down" EXIT; sleep 5 & wait' || echo $?`,
    stdout: 'down\n124\n',
  },
];

const WORDS: Case[] = [
  {
    name: 'quoted text stays text',
    script: sh`printf '[%s]' ${["it's", '$(id) `id` *', 'a\n\\b', '', 'é']}`.source,
    stdout: "[it's][$(id) `id` *][a\n\\b][][é]",
  },
  {
    name: 'parts of a parameter',
    script: sh`p=/a/b.c/d.crt; v=1:2.3; o=$'x\ny: z'; o=\${o##*$'\n'}
echo "\${p%/*} \${p##*/} \${p%.crt} \${p#${'/a'}} \${v#*:} \${o%%[:,]*} \${#p} \${no-} \${no:-$(echo d)}"
p='/x (deleted)'; printf '[%s]' "\${p% (deleted)}" \${no:+-o "a b"} \${p:+-o "a b"}`.source,
    stdout: '/a/b.c d.crt /a/b.c/d /b.c/d.crt 2.3 y 12  d\n[/x][-o][a b]',
  },
  {
    name: 'arrays and arguments',
    script: sh`a=(); a+=(x 'y z'); a+=($(printf '1\n2\n')); none=(); declare -A m; k=10.0.0.0/24; m[$k]=1
f() { printf '[%s]' "\${@:2}" "\${@:1:1}" $# "$*" \${1:+"\${a[@]}"}; shift; echo "$1"; }
f p q "\${none[@]}" r; echo "\${#a[@]} \${a[*]} \${m[$k]:-no} \${m[other]:-no}"`.source,
    stdout: '[q][r][p][3][p q r][x][y z][1][2]q\n4 x y z 1 2 1 no\n',
  },
  {
    name: 'braces and globs',
    script: sh`mkdir -p d/etcd d/x/y; touch d/{,etcd/}ca.{crt,key} d/.hidden d/x/y/z
echo ${'d'}/{,etcd/}*.crt d/*/ d/[!.]*.key d/no* ${'d/*'} {1..3} {a,b{c,d}}.e
shopt -s nullglob dotglob globstar; echo d/no* d/.h* d/*/**; set -f; echo d/*`.source,
    stdout:
      'd/ca.crt d/etcd/ca.crt d/etcd/ d/x/ d/ca.key d/no* d/* 1 2 3 a.e bc.e bd.e\n' +
      'd/.hidden d/etcd d/etcd/ca.crt d/etcd/ca.key d/x d/x/y d/x/y/z\nd/*\n',
  },
  {
    name: 'conditions',
    script: sh`touch empty; echo a >full; ln -s full link; ln -s gone broken; v=1.2.3-1; asked=1.2.3; n=-12
[[ -e empty && ! -s empty && -s link && -L broken && ! -e broken && link -ef full && ! full -ef empty ]]
[[ -f full && ( -L full || -d . ) && ! -x full && $v- == "$asked"[-.+~]* && $v != ${'1*'} && $n =~ ^-?[0-9]+$ ]]
[[ '' -le ${1} && 10 -gt 9 ]]
case v1.29.1 in v1.2[89].* | v1.30.*) echo old ;; *) echo new ;; esac`.source,
    stdout: 'old\n',
  },
  {
    name: 'arithmetic',
    script: sh`tries=0; until ((++tries >= 3)); do continue; done; false || (($? == 1)); now=999999999999999999
((\${#now} <= 18 && now > 999999999999999998)) && echo $((tries + 2 * (1 + 1))); ((0))`.source,
    code: 1,
    stdout: '7\n',
  },
];

const STREAMS: Case[] = [
  {
    name: 'reading lines and records',
    script: sh`printf 'a b  c \nlast' >f; while read -r one rest; do echo "$one|$rest"; done <f; echo "$one"
printf '%s\0' x 'y z' | while IFS= read -r -d '' path; do echo "[$path]"; done
IFS= read -r -d '' text <f || echo "\${#text} $(<f)"; mapfile -t lines < <(printf '1\n2\n'); echo "\${lines[*]}"`
      .source,
    stdout: 'a|b  c\nlast\n[x]\n[y z]\n12 a b  c \nlast\n1 2\n',
  },
  { name: 'input is read once', script: 'read -r a; b=$(cat); cat; echo "$b$a"', stdin: '1\n2\n\n', stdout: '21\n' },
  {
    name: 'printf writes bytes',
    script: sh`printf '\0\x42\x0a%s' a | base64; printf %b 'a\0040b\n'; printf '%s\n'`.source,
    stdout: 'AEIKYQ==\na b\n\n',
  },
  {
    name: 'descriptors',
    script: sh`exec 9>>log {other}>>log; echo a >&9; echo b >&"$other"; mv log moved; echo c >&9; cat moved
{ echo d; echo e >&2; } 2>&1 >/dev/null; ls gone &>/dev/null || cat <<<f; { echo g >&9; } 9>&- 2>/dev/null || echo h`
      .source,
    stdout: 'a\nb\nc\ne\nf\nh\n',
    stderr: '',
  },
  {
    name: 'what a child inherits',
    script: sh`export a=1; b=2; umask 077; c=3 bash -ec 'echo "$0 $1 $a \${b-} $c"; : >f' zero one; stat -c %a f
(cd /; a=5; umask 0); echo "$a \${c-}" >g; cat g; printf '#!/bin/bash\nexit "$1"\n' >s; chmod 700 s; ./s 7`.source,
    code: 7,
    stdout: 'zero one 1  3\n600\n1 \n',
  },
  {
    name: 'jobs run side by side',
    script: '{ until [[ -e b ]]; do sleep 0.01; done; echo a; } & { echo b; touch b; } & wait; echo c',
    stdout: 'b\na\nc\n',
  },
];

export const SHELL: Case[] = [...FAILURES, ...WORDS, ...STREAMS];
