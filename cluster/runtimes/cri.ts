/** Calls to a runtime's CRI socket. Hosts have curl and need not have crictl, and these few are small enough to write out. */
import { sh, type Script } from '../shell.ts';

/** Defines `cri METHOD [CURL'S OPTIONS]`, which takes a gRPC frame on standard input. */
function criFunction(socket: string): Script {
  return sh`cri() {
  curl --silent --http2-prior-knowledge --noproxy '*' --unix-socket ${socket} --max-time 60 "\${@:2}" \
    --header 'content-type: application/grpc' --header 'te: trailers' --data-binary @- "http://localhost/runtime.v1.RuntimeService/$1"
}`;
}

export function awaitCri(socket: string, unit: string): Script {
  return sh`${criFunction(socket)}
tries=0
until [[ $(printf '\0\0\0\0\0' | cri Version --dump-header - --output /dev/null) == *'grpc-status: 0'* ]]; do
  ((++tries < 30)) || { journalctl --unit ${unit} --lines 10 --output cat --no-pager >&2; exit 1; }
  sleep 1
done`;
}

/** Defines `end_pods ID…`, which does as the kubelet would, so that each pod's network is taken down with it. */
export function endPodsFunction(socket: string): Script {
  return sh`${criFunction(socket)}
# The request is {pod_sandbox_id: $2}. An id has 64 digits.
for_pod() { printf '\x00\x00\x00\x00\x42\x0a\x40%s' "$2" | cri "$1" --output /dev/null || true; }
end_pods() {
  for id in "$@"; do { for_pod StopPodSandbox "$id"; for_pod RemovePodSandbox "$id"; } & done
  wait
}`;
}

/** For a runtime that has no client of its own on the host. */
export function endListedPods(socket: string, units: string[]): Script {
  return sh`${endPodsFunction(socket)}
# In the answer, an id is the field 0x0a with the length 0x40, which read as a line break and an @.
pods() { printf '\0\0\0\0\0' | cri ListPodSandbox --output - | tr '\0' ' ' | LC_ALL=C sed -nE 's/^@([0-9a-f]{64}).*/\1/p'; }
if systemctl start ${units} 2>/dev/null; then
  mapfile -t ids < <(pods)
  end_pods "\${ids[@]}"
  left=$(pods)
  [[ -z $left ]] || { echo "These pods are still there: $left" >&2; exit 1; }
fi`;
}
