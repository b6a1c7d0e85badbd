/** Gives a host that joins an adopted cluster what its siblings keep. It goes through the worker's memory alone. */
import { RUNTIME_CONFIG, runtimeConfig } from '../../cluster/adoption/components.ts';
import { kubeletBaseline } from '../../cluster/adoption/documents.ts';
import { readToml, tomlFile } from '../../cluster/adoption/left-files.ts';
import { inheritedFlags, inheritedRuntime, legacyOf } from '../../cluster/adoption/legacy.ts';
import { INHERITED_FLAGS } from '../../cluster/adoption/record.ts';
import { podFiles, runtime } from '../../cluster/components.ts';
import { RECORD_FORMAT, type Observation } from '../../cluster/facts.ts';
import { isObject, merge, type JsonObject } from '../../cluster/json.ts';
import { KEELSON, KUBERNETES, manifestPath, type StaticPod } from '../../cluster/layout.ts';
import { kubeletConfig } from '../../cluster/render/kubelet-config.ts';
import { environmentFile } from '../../cluster/render/unit.ts';
import { at, inForce, leaves, only, withoutNulls, type Applied } from '../../cluster/settings.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { unkeyed } from '../../cluster/keyed.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { SECTIONS } from '../host/facts-script.ts';
import { put, putPrivate } from '../host/files.ts';
import { family, observe, sectionsOf } from '../host/observe.ts';
import { renderPods } from '../kubeadm/static-pods.ts';
import type { Remote } from '../remote.ts';
import { here, remote, together, type NodeSession } from '../session.ts';
import { recordAdoption } from './record.ts';

const RUNTIME_FOLDER = '/etc/containerd';
const LARGEST_FILE = '1024k';

const READ_SIBLING = sh`${SECTIONS}
file runtime ${RUNTIME_CONFIG}
mapfile -t specs < <(sed -n 's/^ *base_runtime_spec *= *["\x27]\(..*\)["\x27].*/\1/p' ${RUNTIME_CONFIG})
for path in ${RUNTIME_FOLDER}/{certs.d,conf.d}/** "\${specs[@]}"; do file "beside $path" "$path"; done
exit 0`;

function runtimeFiles(session: NodeSession, siblings: Map<string, string>[]): Script[] {
  const own = runtime(session).files.some(({ path }) => path === RUNTIME_CONFIG) && runtimeConfig(session);
  const format = session.host.settings.adopted?.runtimeFormat;
  const texts = siblings
    .flatMap((sections) => sections.get('runtime') ?? [])
    .filter((text) => (readToml(RUNTIME_CONFIG, text).version ?? 2) === format);
  const [first] = texts;
  if (!own || first === undefined) return [];
  const tables = texts.map((text) => readToml(RUNTIME_CONFIG, text));
  const others = family(siblings[0] ?? new Map(), 'beside').filter(([path, content]) =>
    siblings.every((sections) => sections.get(`beside ${path}`) === content),
  );
  return [
    ...others.map(([path, content]) => putPrivate(path, content)),
    put(tomlFile(own, inheritedRuntime(session, tables, readToml(RUNTIME_CONFIG, first, true)))),
    putPrivate(`${KEELSON.files}/containerd${RUNTIME_CONFIG}`, own.content),
  ];
}

/** Before the host is prepared. */
export async function passOnLegacy(session: NodeSession, siblings: HostSpec[]): Promise<void> {
  const { cluster, host } = session;
  const layout = host.settings.adopted;
  if (!cluster.adopted || !layout || (await observe(session)).state === 'member') return;
  const read = await together(
    siblings.map(async (sibling) => ({
      host: sibling,
      seen: await observe({ ...session, host: sibling }),
      sections: sectionsOf(await remote(session, sibling).read('read its configuration', READ_SIBLING)),
    })),
  );
  const quoted = inheritedFlags(host, read).map((flag) => (/[\s"'\\]/.test(flag) ? JSON.stringify(flag) : flag));
  const flags = environmentFile(INHERITED_FLAGS, { KUBELET_EXTRA_ARGS: quoted.join(' ') });
  const seeds = runtimeFiles(
    session,
    read.map(({ sections }) => sections),
  );
  const left = seeds.length > 0 ? ['containerd'] : [];
  await here(session).change(
    'pass on what its siblings keep',
    sh`${[
      ...seeds,
      // From here on the file is the user's, as on its siblings.
      ...(quoted.length > 0 ? [put({ ...flags, content: flags.content.replace(/^#.*\n/, '') })] : []),
      recordAdoption({
        format: RECORD_FORMAT,
        cluster: cluster.adopted,
        layout,
        left,
        legacy: legacyOf(session, read),
      }),
    ]}`,
  );
}

/** The files on the host that kept flags and volumes lead to. Logs are the pod's output, and are not among them. */
function inputsOf(pod: StaticPod, kept: JsonObject, view: JsonObject): { files: string[]; folders: string[] } {
  const container = at(view, 'spec', 'containers', `[${pod}]`);
  const all = at(container, 'volumeMounts');
  const mounts = Object.entries(isObject(all) ? all : {}).map(([name, mount]) => ({
    inside: String(at(mount, 'mountPath')),
    outside: String(at(view, 'spec', 'volumes', name, 'hostPath', 'path') ?? ''),
    isKept: at(kept, 'spec', 'volumes', name, 'hostPath') !== undefined,
  }));
  const flags = at(kept, 'spec', 'containers', `[${pod}]`, 'command');
  const named = Object.entries(isObject(flags) ? flags : {})
    .filter(([flag]) => !/log-(path|file|dir)$/.test(flag))
    .flatMap(([, value]) => [value].flat().map(String))
    .flatMap((path) => {
      const mount = mounts.findLast(({ inside }) => path === inside || path.startsWith(`${inside}/`));
      return mount?.outside ? `${mount.outside}${path.slice(mount.inside.length)}` : [];
    });
  const volumes = mounts.filter(({ isKept }) => isKept).map(({ outside }) => outside);
  // These hold each host's own certificates, or its system's.
  const isCopied = (path: string): boolean =>
    /^\/(etc|opt|srv)\/./.test(path) &&
    !/^\/etc\/(kubernetes(\/(pki|ssl))?|ssl|pki)(\/?$|\/(etcd|certs|tls|ca-trust))/.test(path);
  return { files: [...named, ...volumes.filter(isCopied)], folders: volumes };
}

/** A kept folder may hold files that the inventory gives the new host, and those are its `own`. */
export async function copyOfInputs(donor: Remote, files: string[], folders: string[], own: string[]): Promise<Script> {
  const others = own.flatMap((path) => ['!', '-path', path]);
  const archive = await donor.read(
    'read the files that its control plane needs',
    sh`{ for path in ${folders}; do [[ ! -d $path ]] || printf '%s\0' "$path"; done
for path in ${files}; do [[ ! -e $path ]] || find -L "$path" -type f -size ${`-${LARGEST_FILE}`} ${others} -print0; done
} | tar --create --gzip --dereference --no-recursion --null --files-from - 2>/dev/null | base64`,
  );
  return sh`printf %s ${archive} | base64 -d | tar --extract --gzip --keep-directory-symlink --directory /`;
}

function etcdPatchPath({ cluster }: NodeSession): string {
  return `${cluster.kubeadm.patchDir}/etcd-keelson+json.json`;
}

/** Writes a joining control plane's manifests with what its siblings keep. kubeadm writes etcd's, through a patch. */
export async function controlPlaneWithLegacy(session: NodeSession, seen: Observation, donor: Remote): Promise<Script> {
  const pods = [...(await renderPods(session, seen))].map(([pod, rendered]) => {
    const kept = seen.adoption?.legacy?.[pod]?.kept ?? {};
    const view = withoutNulls(merge(rendered, kept));
    return { pod, kept, view, ...inputsOf(pod, kept, view) };
  });
  const writes = pods.map(({ pod, kept, view }) => {
    if (pod !== 'etcd') return putPrivate(manifestPath(pod), toYaml(unkeyed(view)));
    const flags = at(kept, 'spec', 'containers', '[etcd]', 'command');
    const patch = Object.entries(isObject(flags) ? withoutNulls(flags) : {}).map(([flag, value]) => ({
      op: 'add',
      path: '/spec/containers/0/command/-',
      value: `${flag}=${String(value)}`,
    }));
    return patch.length > 0 ? putPrivate(etcdPatchPath(session), JSON.stringify(patch)) : sh``;
  });
  const [files, folders] = [pods.flatMap((one) => one.files), pods.flatMap((one) => one.folders)];
  const own = pods.flatMap(({ pod }) => podFiles(session, pod).files.map(({ path }) => path));
  return sh`mkdir -p ${KUBERNETES.manifests}
${[await copyOfInputs(donor, files, folders, own), ...writes]}`;
}

export function clearLegacyPatch(session: NodeSession): Script {
  return sh`rm -f ${etcdPatchPath(session)}`;
}

/** Of what the host began with under this name, the part that `live` has. */
export function inheritedIn(seen: Observation, name: string, live: JsonObject): JsonObject {
  const kept = seen.adoption?.legacy?.[name]?.kept ?? {};
  return only(
    kept,
    leaves(kept).filter((path) => (at(kept, ...path) === null) === (at(live, ...path) === undefined)),
  );
}

/** The inventory's settings for a joining kubelet, over any that its siblings keep. */
export function firstKubeletConfig({ cluster, host, release }: NodeSession, seen: Observation): JsonObject {
  const legacy = seen.adoption?.legacy?.kubelet;
  return merge(legacy?.kept ?? {}, inForce(kubeletConfig(cluster, host, seen.machine, release.kubernetes), legacy));
}

/** The first record of a kubelet that joined with its siblings' settings. */
export function kubeletWithLegacy(session: NodeSession, seen: Observation): Applied {
  const { asked, waived } = kubeletBaseline(session, seen);
  return { asked, waived, got: seen.kubeletConfig, kept: inheritedIn(seen, 'kubelet', seen.kubeletConfig) };
}
