import { packagedFacts } from '../../cluster/adoption/packages/scripts.ts';
import { ADOPTION_RECORD } from '../../cluster/adoption/record.ts';
import { TOOL_NAMES } from '../../cluster/addons/tools.ts';
import { PROGRAMS } from '../../cluster/components.ts';
import { storesOf } from '../../cluster/etcd-layout.ts';
import { KEELSON, KUBERNETES, manifestPath, STATIC_PODS } from '../../cluster/layout.ts';
import { NODE_TOOLS, REQUIRED_TOOLS } from '../../cluster/planner/preflight.ts';
import { RENEWAL_TIMER } from '../../cluster/render/renewal-timer.ts';
import { RESOLVED_DROP_IN, RESOLVER } from '../../cluster/render/resolver.ts';
import { sysctlPath, sysctlWanted } from '../../cluster/render/system.ts';
import { RUNTIME_UNITS } from '../../cluster/runtimes/table.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { ClusterSpec, HostSpec, Program } from '../../cluster/spec.ts';
import { SYSTEM_FACTS } from '../systems/facts.ts';

export function programPath(cluster: ClusterSpec, program: Program): string {
  const { folder = cluster.binDir, main } = PROGRAMS[program];
  return `${folder}/${main}`;
}

/** Size and time tell that a program was replaced, without the second that hashing them all would take. */
export function signatureOf(path: string): Script {
  return sh`stat -L -c '%s %Y' ${path}`;
}

/** Begins a script that prints sections, each as NUL, its name, NUL and its text. Nothing in it fails for being missing. */
export const SECTIONS = sh`set +eu +o pipefail; exec 2>/dev/null; shopt -s nullglob dotglob globstar
section() { printf '\0%s\0' "$1"; }
file() { local text; if [[ -f $2 ]]; then section "$1"; IFS= read -r -d '' text <"$2"; printf %s "$text"; fi; }`;

export function factsScript(cluster: ClusterSpec, host: HostSpec): Script {
  const sysctls = Object.values(sysctlWanted(cluster, host)).flatMap((group) => Object.keys(group));
  const programs = [
    ...(Object.keys(PROGRAMS) as Program[]).map((program) => [program, programPath(cluster, program)] as const),
    ...TOOL_NAMES.map((tool) => [tool, `${cluster.binDir}/${tool}`] as const),
  ];
  const traces = [
    KUBERNETES.kubeletKubeconfig,
    manifestPath('kube-apiserver'),
    ...storesOf(cluster).map(({ dataDir }) => `${dataDir}/member`),
  ];
  return sh`${SECTIONS}
kernel() { if [[ -r $2 ]]; then file "sysctl $([[ -w $2 ]] && echo rw || echo ro) $1" "$2"; fi; }

section clock; date +%s.%N
section uname; uname -n; uname -r; uname -m; nproc
file os /etc/os-release; file meminfo /proc/meminfo; file machine-id /etc/machine-id; file swaps /proc/swaps
file resolv.conf /etc/resolv.conf; file resolved ${RESOLVED_DROP_IN}
${SYSTEM_FACTS}
section hosts; grep ' # keelson$' /etc/hosts
section cgroup; stat -f -c %T /sys/fs/cgroup
section systemd; systemctl --version
section units; systemctl show --property=Id,ActiveState ${RENEWAL_TIMER} ${`${RESOLVER}.service`} ${RUNTIME_UNITS} kubelet.service etcd.service etcd-events.service k8s-certs-renew.timer
section addresses; ip -o address show scope global
section ipv4; ip -4 route get 192.0.2.1
section ipv6; ip -6 route get 2001:db8::1
section ports; ss -ltn
section missing; for tool in ${[...REQUIRED_TOOLS, ...NODE_TOOLS]}; do command -v "$tool" >/dev/null || echo "$tool"; done
section traces; for trace in ${traces}; do [[ -e $trace ]] && echo "$trace"; done
${sysctls.map((key) => sh`kernel ${key} ${`/proc/sys/${sysctlPath(key)}`}`)}

file record ${KEELSON.record}; file lease ${KEELSON.lease}; file unwritable ${KEELSON.unwritableSysctls}
section owed; for path in ${KEELSON.owed}/*; do echo "\${path##*/}"; done
for path in ${KEELSON.settings}/[!.]*.json; do name=\${path##*/}; file "settings \${name%.json}" "$path"; done
${programs.map(
  ([program, path]) => sh`file ${`program ${program}`} ${`${KEELSON.programs}/${program}`}
section ${`signature ${program}`}; [[ ! -e ${path} ]] || ${signatureOf(path)}`,
)}
${packagedFacts((program) => programPath(cluster, program))}
paths=()
for copy in ${KEELSON.files}/*/**; do
  [[ -f $copy && $copy != *.keelson ]] || continue
  name=\${copy#${`${KEELSON.files}/`}}; paths+=("/\${name#*/}")
  file "applied $name" "$copy"; file "live /\${name#*/}" "/\${name#*/}"
done
section access; stat -L -c '%a %U:%u %G:%g %n' "\${paths[@]}"

file adoption ${ADOPTION_RECORD}
config=$(sed -n 's/^    "kubeletConfig": "\(.*\)",\?$/\1/p' ${ADOPTION_RECORD}); [[ -n $config ]] || config=${KUBERNETES.kubeletConfig}
file kubelet "$config"
[[ ! -e ${ADOPTION_RECORD} ]] || { section command; tr '\0' '\n' <"/proc/$(systemctl show --property=MainPID --value kubelet.service)/cmdline"; }
section server; grep -m 1 '^ *server:' ${KUBERNETES.kubeletKubeconfig}
${STATIC_PODS.map((pod) => sh`file ${`manifest ${pod}`} ${manifestPath(pod)}`)}
file certificate ${`${KUBERNETES.pki}/apiserver.crt`}; file encryption ${KUBERNETES.encryptionConfig}
exit 0`;
}
