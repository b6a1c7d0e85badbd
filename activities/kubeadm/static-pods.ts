/** Restarts a control plane's pods, and sees that what answers afterwards is the new pod. */
import { randomBytes } from 'node:crypto';
import { hostPort } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { KUBERNETES, manifestPath, type StaticPod } from '../../cluster/layout.ts';
import { SCRATCH } from '../../cluster/scratch.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { manifestOf, podView, probeOf, REVISION, revisionOf } from '../../cluster/static-pods.ts';
import { allFromYaml, fromYaml, toYaml } from '../../cluster/yaml.ts';
import { kubectl } from '../api/kubectl.ts';
import { owe, putPrivate, settle } from '../host/files.ts';
import { stopStaticPods } from '../host/stop-pods.ts';
import { tail } from '../remote.ts';
import { here, notYet, Unhealthy, until, type NodeSession } from '../session.ts';
import { stopwatch } from '../stopwatch.ts';
import { diverted, phase, writeKubeadmConfig } from './config.ts';

const FENCE_UNIT = 'keelson-fence.service';
const FENCE_SCRIPT = '/run/keelson-fence';
/** A fence comes down by itself, so that an abandoned operation does not leave it up. */
const FENCE_SECONDS = 900;
const NOT_BEGUN = 3;
/** A kubelet may first spend 34 s on the old pod's mirror. */
const BEGINS_WITHIN_MS = 45_000;

/** What this host's kubeadm makes of the spec, in keyed form. Nothing that runs is touched. */
export async function renderPods(session: NodeSession, seen: Observation): Promise<Map<StaticPod, JsonObject>> {
  const pods = staticPodsOf(session);
  const phases = [
    phase(session, 'control-plane', 'all'),
    ...(pods.includes('etcd') ? [phase(session, 'etcd', 'local')] : []),
  ];
  const { code, stdout, stderr } = await here(session).attempt(sh`${writeKubeadmConfig(session, seen)}
${SCRATCH}
${diverted(KUBERNETES.manifests, sh`"$scratch"`, sh`${phases}`)} >&2
for pod in ${pods}; do echo ---; cat "$scratch/$pod.yaml"; done`);
  if (code !== 0) throw new Unhealthy(`${session.host.name}: kubeadm rejects the configuration.\n${tail(stderr, 6)}`);
  const manifests = allFromYaml(stdout);
  return new Map(pods.map((pod, index) => [pod, podView(pod, manifests[index] ?? {})]));
}

/** Each write has a new revision, so the kubelet restarts the pod even if nothing else in the manifest differs. */
export function writeManifest(pod: StaticPod, view: JsonObject): Script {
  return putPrivate(manifestPath(pod), toYaml(manifestOf(pod, view, randomBytes(8).toString('hex'))));
}

/**
 * A kubelet that has heard from no API server since it started forgets no pod ("sources aren't ready yet"), and begins
 * none that has the name of one it remembers. If that pod is etcd or the API server, only a restart ends the wait.
 */
async function unblockKubelet(session: NodeSession): Promise<void> {
  await here(session).change(
    'restart the kubelet',
    sh`! systemctl is-active --quiet kubelet || systemctl restart kubelet`,
  );
}

export async function waitForPod(session: NodeSession, pod: StaticPod): Promise<void> {
  const { cluster, host } = session;
  const manifest = fromYaml(await here(session).read(`read the manifest of ${pod}`, sh`cat ${manifestPath(pod)}`));
  const { scheme, host: address, port, path } = probeOf(pod, manifest);
  const revision = revisionOf(pod, manifest);
  const isNew = revision === undefined ? sh`true` : sh`grep -qzxF ${`${REVISION}=${revision}`} "/proc/$pid/environ"`;
  const isReady =
    pod === 'kube-apiserver'
      ? kubectl(cluster, ['get', '--raw', '/readyz'], '5s')
      : sh`curl --fail --silent --show-error --insecure --noproxy '*' --max-time 5 ${`${scheme}://${hostPort(address, port)}${path}`}`;
  const findListener = sh`pid=$(ss -Hltnp ${`sport = :${port}`} | sed -n 's/.*pid=\([0-9]*\).*/\1/p;T;q')`;
  // A pod that an earlier attempt had only just started did not listen yet when it was to be stopped. A kubelet that
  // has restarted since does not know it, and starts the new one beside it.
  const endStray = sh`${findListener}
if [[ -n $pid ]] && grep -qzs ${`^${REVISION}=`} "/proc/$pid/environ" && ! ${isNew}; then kill -TERM "$pid" || true; fi`;
  // The kubelet names a container's log after its restart count, in a folder that is as old as the pod.
  const check = sh`${findListener}
[[ -n $pid ]] && ${isNew} && ${isReady} >/dev/null && exit
folder=$(find /var/log/pods -maxdepth 1 -name ${`kube-system_${pod}-*`} -newer ${manifestPath(pod)} | head -n 1) || true
log=$(ls -t "$folder"/${pod}/*.log 2>/dev/null | head -n 1) || true
[[ -n $folder && -n $log ]] && { basename "$log" .log; tail -n 4 "$log" | cut -d ' ' -f 4- >&2; }
[[ -n $folder ]] || { [[ -n $pid ]] && ${isNew}; } || exit ${NOT_BEGUN}
exit 1`;
  const watch = stopwatch(`${pod} to begin`);
  let unblocked = false;
  await until(session, `${pod} on ${host.name}`, async () => {
    const { code, stdout, stderr } = await here(session).ask(check);
    if (code === 0) return;
    if (revision !== undefined && code === NOT_BEGUN && watch.total() > BEGINS_WITHIN_MS && !unblocked) {
      await unblockKubelet(session);
      unblocked = true;
    }
    if (revision !== undefined && Number(stdout) > 0) await here(session).change(`end an earlier ${pod}`, endStray);
    // On a new host they fail until etcd has let it in.
    if (revision === undefined || Number(stdout) < 3) notYet(tail(stderr) || 'Its new pod does not listen.');
    throw new Unhealthy(`${host.name}: ${pod} keeps exiting.\n${tail(stderr)}`);
  });
  watch.stop();
  await here(session).change('note the restart', settle(pod));
}

export async function stopPods(session: NodeSession, pods: StaticPod[]): Promise<void> {
  if (pods.length === 0) return;
  const ports = {
    etcd: 2380,
    'kube-apiserver': session.cluster.api.port,
    'kube-controller-manager': 10257,
    'kube-scheduler': 10259,
  };
  await here(session).change('note the restarts', owe(...pods));
  await stopStaticPods(
    session,
    pods.map(manifestPath),
    pods.map((pod) => ports[pod]),
  );
}

/**
 * An API server takes connections for some seconds before it can answer or authorise them, and a TCP balancer cannot
 * tell. Behind the fence other hosts are refused, and try the next one. Where there is no iptables there is no fence.
 */
export async function fenceApiServer(session: NodeSession): Promise<void> {
  const rule = [
    'INPUT',
    '!',
    '-i',
    'lo',
    '-p',
    'tcp',
    '--syn',
    '--dport',
    session.cluster.api.port,
    '-j',
    'REJECT',
    '--reject-with',
    'tcp-reset',
  ];
  const each = (verb: string): Script =>
    sh`for tool in iptables ip6tables; do "$tool" -w ${verb} ${rule} || true; done`;
  const fence = sh`down() { ${each('-D')}; }; trap down EXIT; ${each('-I')}; sleep ${FENCE_SECONDS} & wait`;
  await here(session).change(
    'fence the API server',
    sh`systemctl is-active --quiet ${FENCE_UNIT} && exit
${putPrivate(FENCE_SCRIPT, fence.source)}
systemd-run --quiet --collect --unit=${FENCE_UNIT} --property=KillMode=mixed --setenv=PATH="$PATH" "$BASH" ${FENCE_SCRIPT}`,
  );
}

export async function unfenceApiServer(session: NodeSession): Promise<void> {
  await here(session).change(
    'open the API server',
    sh`! systemctl is-active --quiet ${FENCE_UNIT} || systemctl stop ${FENCE_UNIT}; rm -f ${FENCE_SCRIPT}`,
  );
}
