/** Reads a host that Keelson did not build. Nothing here writes to it. */
import { createHash, X509Certificate } from 'node:crypto';
import { posix } from 'node:path';
import type { Found, FoundProgram } from '../../cluster/adoption/found.ts';
import { componentsOf, FILES_TO_READ, type Comparisons } from '../../cluster/adoption/host.ts';
import { origins } from '../../cluster/adoption/table.ts';
import { KUBELET_CLIENT } from '../../cluster/certificates/expiry.ts';
import { externalEndpoint } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { Refused } from '../../cluster/problem.ts';
import { clusterConfiguration, initConfiguration } from '../../cluster/render/kubeadm.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { serverOf } from '../../cluster/shared-objects.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { podView } from '../../cluster/static-pods.ts';
import { allFromYaml, fromYaml, toYaml } from '../../cluster/yaml.ts';
import { SECTIONS } from '../host/facts-script.ts';
import { family, filesOf, sectionsOf } from '../host/observe.ts';
import { tail, type Remote } from '../remote.ts';

/** The file of each, and how it is asked for its version. */
const PROGRAMS: Record<string, [file: string, ...args: string[]]> = {
  kubeadm: ['kubeadm', 'version', '--output=short'],
  kubelet: ['kubelet', '--version'],
  kubectl: ['kubectl', 'version', '--client'],
  containerd: ['containerd', '--version'],
  ctr: ['ctr', '--version'],
  runc: ['runc', '--version'],
  etcd: ['etcdctl', 'version'],
  etcdutl: ['etcdutl', 'version'],
  cniPlugins: [`${KUBERNETES.cniBin}/ptp`],
};

const SERVICES = ['kubelet', 'containerd', 'etcd'];

function examination(binDir: string): Script {
  const files = [...FILES_TO_READ, ...origins().flatMap((origin) => origin.files ?? [])];
  return sh`${SECTIONS}
PATH=${binDir}:$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/opt/bin
declare -A running
for unit in ${SERVICES}; do
  section "unit $unit"; systemctl cat "$unit.service"
  pid=$(systemctl show --property=MainPID --value "$unit.service")
  [[ $pid -gt 0 ]] || continue
  section "command $unit"; tr '\0' '\n' <"/proc/$pid/cmdline"
  path=$(readlink "/proc/$pid/exe"); running[$unit]=\${path% (deleted)}
done
program() {
  local path=\${running[$2]:-$(command -v "$2")}
  [[ -x $path ]] || return
  section "program $1"; readlink -f "$path"; timeout 20 "$path" "\${@:3}" 2>&1 </dev/null
}
${Object.entries(PROGRAMS).map(([name, words]) => sh`program ${name} ${words}`)}
${[...new Set(files)].map((path) => sh`file ${`file ${path}`} ${path}`)}
${origins().flatMap(({ name, probe }) => (probe ? [sh`section ${`probe ${name}`}; (${[probe, sh``]})`] : []))}
kubelet=$(systemctl show --property=MainPID --value kubelet.service)
file kubelet "$(tr '\0' '\n' <"/proc/$kubelet/cmdline" | sed -n 's/^--config=//p; /^--config$/{n;p}' | tail -n 1)"
file authority ${`${KUBERNETES.pki}/ca.crt`}
section client; openssl x509 -in ${KUBELET_CLIENT}
section admin; grep -m 1 '^ *server:' ${KUBERNETES.adminKubeconfig}
exit 0`;
}

function certificateIn(text = ''): X509Certificate | undefined {
  return text.includes('END CERTIFICATE') ? new X509Certificate(text) : undefined;
}

function parseFound(output: string, seen: Observation): Found {
  const sections = sectionsOf(output);
  const each = (word: string): Record<string, string> => Object.fromEntries(family(sections, word));
  const programs = family(sections, 'program').map(([name, text]): [string, FoundProgram] => {
    const [path = '', ...said] = text.split('\n');
    return [name, { path, version: /(?:^|[\sv])(\d+\.\d+\.\d+)/.exec(said[0] ?? '')?.[1] }];
  });
  const authority = certificateIn(sections.get('authority'));
  const config = sections.get('kubelet');
  return {
    seen: config === undefined ? seen : { ...seen, kubeletConfig: fromYaml(config) },
    programs: Object.fromEntries(programs),
    commands: Object.fromEntries(
      family(sections, 'command').map(([name, text]) => [name, text.split('\n').slice(1).filter(Boolean)]),
    ),
    units: each('unit'),
    files: each('file'),
    probes: each('probe'),
    authority: authority && createHash('sha256').update(authority.raw).digest('hex'),
    nodeName: /^CN=system:node:(.*)$/m.exec(certificateIn(sections.get('client'))?.subject ?? '')?.[1],
    adminEndpoint: serverOf(sections.get('admin') ?? ''),
  };
}

export async function examine(host: Remote, binDir: string, seen: Observation): Promise<Found> {
  return parseFound(await host.read('see how it was set up', examination(binDir)), seen);
}

/** kubeadm writes into a file system in memory, which only this script sees and which ends with it. */
async function renderUnseen(host: Remote, scope: NodeScope, found: Found): Promise<Comparisons['pods']> {
  const pods = staticPodsOf(scope);
  if (pods.length === 0) return {};
  const { cluster } = scope;
  const [config, patchDir] = [`${KUBERNETES.manifests}/.config`, `${KUBERNETES.manifests}/.patches`];
  // With the inventory's patches alone, what the host's others do is kept, reported and passed on like any other edit.
  const unseen = { ...scope, cluster: { ...cluster, kubeadm: { ...cluster.kubeadm, patchDir } } };
  const documents = toYaml(
    initConfiguration(unseen, found.seen.machine),
    clusterConfiguration(unseen, externalEndpoint(cluster, [scope.host])),
  );
  const phase = (...words: string[]): Script =>
    sh`${found.programs.kubeadm?.path ?? 'kubeadm'} init phase ${words} --config ${config} >&2`;
  const script = sh`mount -t tmpfs -o mode=700 keelson ${KUBERNETES.manifests}; mkdir ${patchDir}
${scope.host.settings.patches.map(({ path, content }) => sh`printf %s ${content} >${`${patchDir}/${posix.basename(path)}`}`)}
printf %s ${documents} >${config}
${[phase('control-plane', 'all'), ...(pods.includes('etcd') ? [phase('etcd', 'local')] : [])]}
for pod in ${pods}; do echo ---; cat ${KUBERNETES.manifests}/"$pod.yaml"; done`;
  const { code, stdout, stderr } = await host.ask(sh`unshare --mount --propagation private bash -euo pipefail -s`, {
    stdin: sh`{ ${script}
} </dev/null`.source,
  });
  if (code !== 0) throw new Refused(`${host.name}: kubeadm rejects the configuration.\n${tail(stderr, 6)}`);
  const manifests = allFromYaml(stdout);
  return Object.fromEntries(pods.map((pod, index) => [pod, podView(pod, manifests[index] ?? {})]));
}

export async function compareWithSpec(host: Remote, scope: NodeScope, found: Found): Promise<Comparisons> {
  const paths = componentsOf(scope, found).flatMap(({ files }) => files.map(({ path }) => path));
  const read = sh`${SECTIONS}
for path in ${paths}; do section "applied all$path"; file "live $path" "$path"; done
section access; stat -L -c '%a %U:%u %G:%g %n' ${paths}; exit 0`;
  const [output, pods] = await Promise.all([host.read('read its files', read), renderUnseen(host, scope, found)]);
  const files = Object.entries(filesOf(sectionsOf(output)).all ?? {}).map(([path, { live }]) => [path, live]);
  return { files: Object.fromEntries(files) as Comparisons['files'], pods };
}
