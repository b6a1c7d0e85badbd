import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { sh } from '../../cluster/shell.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';

/**
 * Takes static pods away, and returns once the processes that listen on their ports are gone.
 *
 * The kubelet normally ends them. But one that is down ends nothing, and one that has just started leaves pods that it
 * does not know alone until it has heard from an API server. So what lingers is signalled, and only then: an API server
 * that gets a second SIGTERM exits without finishing its requests.
 *
 * A pod that is just starting has no port to be found by, and would outlive its manifest. So it first gets time to listen.
 */
export async function stopStaticPods(session: NodeSession, manifests: string[], ports: number[]): Promise<void> {
  const unit = runtimeOf(session.host).units.at(-1) ?? '';
  const { code, stdout } = await here(session).attempt(sh`listeners() {
  for port in ${ports}; do ss -Hltnp "sport = :$port"; done | { grep -o 'pid=[0-9]*' || true; } | cut -d = -f 2 | sort -u
}
in_pods() { for pid in "$@"; do if grep -qs kubepods "/proc/$pid/cgroup"; then echo "$pid"; fi; done; }
within() { local end=$((SECONDS + $1)); shift; until [[ -z $("$@") ]]; do ((SECONDS < end)) || return 1; sleep 0.2; done; }
starting() {
  local count=0
  for manifest in ${manifests}; do [[ ! -e $manifest ]] || count=$((count + 1)); done
  for port in ${ports}; do [[ -z $(ss -Hltn "sport = :$port") ]] || count=$((count - 1)); done
  ((count <= 0)) || echo "$count"
}
patience=$(systemctl is-active --quiet kubelet && systemctl is-active --quiet ${unit} && echo 25 || echo 0)
((patience == 0)) || within 15 starting || true
pids=$(in_pods $(listeners))
rm -f ${manifests}
within "$patience" listeners || kill -TERM $(in_pods $(listeners)) 2>/dev/null || true
within 30 in_pods $pids || kill -KILL $(in_pods $pids) 2>/dev/null || true
within 10 listeners || { listeners; exit 1; }`);
  if (code !== 0) {
    throw new Unhealthy(
      `${session.host.name}: process ${stdout.trim()} still listens on one of the ports ${ports.join(', ')}.`,
    );
  }
}
