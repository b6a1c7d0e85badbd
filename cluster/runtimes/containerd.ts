import { containerdFiles } from '../render/containerd.ts';
import { sh, type Script } from '../shell.ts';
import type { HostFile } from '../spec.ts';
import { endPodsFunction } from './cri.ts';
import type { RenderScope, Runtime } from './runtime.ts';
import { stopUnit } from './service.ts';

const SOCKET = '/run/containerd/containerd.sock';
const ROOT = "containerd's root folder";

function ctr(binDir: string): Script {
  return sh`${`${binDir}/ctr`} --address ${SOCKET}`;
}

function allFiles({ cluster, host, release, pauseImage }: RenderScope): HostFile[] {
  return containerdFiles(cluster, host, release.containerd, pauseImage);
}

function isReadAtEachPull(file: HostFile): boolean {
  return file.path.includes('/certs.d/');
}

/**
 * Under cgroup v1, systemd can move a pod's pause process out of its `devices` cgroup, which is where runc looks for a
 * container's processes. A containerd that starts and finds none there takes the sandbox for leaked, and the pod is
 * killed. This puts them back, with the rights that they have where they are.
 */
const KEEP_SANDBOXES = sh`shopt -s nullglob globstar
for scope in /sys/fs/cgroup/systemd/kubepods.slice/**/cri-containerd-*.scope; do
  devices=/sys/fs/cgroup/devices/\${scope#/sys/fs/cgroup/systemd/}
  if grep -qs . "$scope/cgroup.procs" && ! grep -qs . "$devices/cgroup.procs" && mkdir -p "$devices"; then
    for pid in $(<"$scope/cgroup.procs"); do echo "$pid" >"$devices/cgroup.procs" || true; done
  fi
done`;

export const containerd: Runtime = {
  name: 'containerd',
  title: 'containerd',
  scheme: 'containerd',
  socket: SOCKET,
  units: ['containerd'],
  component: 'containerd',
  program: 'containerd',
  tools: ['runc'],
  binaries: ['runc', 'containerd', 'containerd-shim-runc-v2', 'ctr'],
  restartEndsPods: false,
  files: (scope) => allFiles(scope).filter((file) => !isReadAtEachPull(file)),
  pullFiles: (scope) => allFiles(scope).filter(isReadAtEachPull),
  fixed: ({ settings }) => ({
    [ROOT]: settings.containerd.rootDir,
    "containerd's state folder": settings.containerd.stateDir,
    "containerd's snapshotter": settings.containerd.snapshotter,
  }),
  beforeRestart: KEEP_SANDBOXES,
  // containerd starts, and only logs it, when its CRI plugin rejects the configuration.
  afterRestart: ({ cluster }) => sh`plugins=$(${ctr(cluster.binDir)} plugins list)
grep -Eq '^io\.containerd\.grpc\.v1\s+cri\s.*\bok\s*$' <<<"$plugins" ||
  { echo "containerd's CRI plugin does not load. See journalctl -u containerd." >&2; exit 1; }`,
  // Without --local, which 1.6 lacks, 2.x hands the work to a service that unpacks only for its default snapshotter.
  loadImage: ({ cluster, host }, archive) =>
    sh`way=; [[ $(${ctr(cluster.binDir)} images import --help) != *--local* ]] || way=--local
${ctr(cluster.binDir)} --namespace k8s.io images import $way --snapshotter ${host.settings.containerd.snapshotter} ${archive}`,
  endPods: (binDir) => sh`${endPodsFunction(SOCKET)}
ctr() { ${ctr(binDir)} --namespace k8s.io "$@"; }
if [[ -x ${`${binDir}/ctr`} ]] && systemctl start containerd 2>/dev/null; then
  mapfile -t ids < <(ctr containers list --quiet 'labels."io.cri-containerd.kind"==sandbox')
  end_pods "\${ids[@]}"
  left=$(ctr tasks list --quiet)
  [[ -z $left ]] || { echo "These containers still run: $left" >&2; exit 1; }
fi`,
  clear: (binDir, fixed) => sh`namespaces=$(${ctr(binDir)} namespaces list --quiet 2>/dev/null) || namespaces=unknown
${stopUnit('containerd')}
if [[ -z $namespaces || $namespaces == k8s.io ]]; then rm -rf --one-file-system ${String(fixed[ROOT])}/io.containerd.*; fi`,
};
