/** Writes down that a host, or a cluster's objects, are Keelson's. Nothing that runs reads any of it. */
import { hostAdoption, type HostAdoption } from '../../cluster/adoption/host.ts';
import { nodeAnnotations, objectBaselines } from '../../cluster/adoption/objects.ts';
import { ADOPTION_RECORD, type AdoptionRecord } from '../../cluster/adoption/record.ts';
import { originsOf } from '../../cluster/adoption/table.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { Refused } from '../../cluster/problem.ts';
import { isNode } from '../../cluster/scope.ts';
import type { SharedScope } from '../../cluster/shared-objects.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { Program } from '../../cluster/spec.ts';
import { Api } from '../api/kubectl.ts';
import { clusterRecord, readCluster } from '../api/live-cluster.ts';
import { getNode } from '../api/nodes.ts';
import { install } from '../host/converge.ts';
import { programPath, signatureOf } from '../host/facts-script.ts';
import { beside, putPrivate, recordSettings, recordState } from '../host/files.ts';
import { repoint } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { rewriteHosts } from '../host/system.ts';
import { here, remote, type NodeSession, type Session } from '../session.ts';
import { compareWithSpec, examine } from './examine.ts';
import { sessionAmong } from './survey.ts';

export function recordAdoption(record: AdoptionRecord): Script {
  return putPrivate(ADOPTION_RECORD, `${JSON.stringify(record, null, 2)}\n`);
}

/** A program that is there and is not the one that runs is set aside, never lost. */
function link(path: string, target: string): Script {
  return sh`[[ $(readlink -f ${path}) == ${target} ]] || {
  [[ ! -e ${path} || -L ${path} ]] || mv -f ${path} ${`${path}.before-keelson`}
  ln -sfT ${target} ${path}
}`;
}

function stamp({ cluster }: NodeSession, program: Program, version: string): Script {
  const [path, file] = [programPath(cluster, program), `${KEELSON.programs}/${program}`];
  // A reset removes what is listed. CNI's folder also holds the network's own plugins.
  const listed = program === 'cniPlugins' ? sh`` : putPrivate(`${file}.files`, `${path}\n`);
  return sh`${listed}
{ echo ${version}; ${signatureOf(path)} 2>/dev/null || true; } >${beside(file)}; mv -f ${beside(file)} ${file}`;
}

function records(session: NodeSession, made: HostAdoption): Script {
  const { cluster, host } = session;
  const { binDir, certDir } = cluster;
  const copies = Object.entries(made.copies).flatMap(([name, files]) =>
    Object.entries(files).map(([path, content]) => putPrivate(`${KEELSON.files}/${name}${path}`, content)),
  );
  return sh`rm -rf ${KEELSON.applied}; mkdir -p ${binDir} ${KEELSON.programs}
${isNode(host) && certDir !== KUBERNETES.pki ? sh`[[ -e ${KUBERNETES.pki} ]] || ln -sfnT ${certDir} ${KUBERNETES.pki}` : sh``}
${Object.entries(made.links).map(([name, target]) => link(`${binDir}/${name}`, target))}
${Object.entries(made.programs).map(([name, version]) => stamp(session, name as Program, version))}
${copies}
${Object.entries(made.settings).map(([name, applied]) => recordSettings(name, applied))}
${made.hostsEntry === undefined ? sh`` : rewriteHosts(made.hostsEntry)}`;
}

/** The record that makes it a member comes last, so an adoption that is cut off starts over on this host. */
export async function adoptHost(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const seen = await observe(session);
  if (seen.state === 'member' && seen.record.clusterId === session.clusterId) return;
  if (seen.state !== 'foreign') throw new Refused(`${host.name} has changed since the plan was made. Plan again.`);
  const found = await examine(here(session), cluster.binDir, seen);
  const made = hostAdoption(session, found, await compareWithSpec(here(session), session, found));
  const additions = originsOf(session).flatMap((origin) => origin.additions?.(session, found) ?? []);

  await here(session).change('record what it has', records(session, made));
  for (const program of made.missing) await install(session, seen, program);
  for (const { action, script } of additions) await here(session).change(action, script);
  if (made.adminEndpoint) await repoint(session, KUBERNETES.adminKubeconfig, made.adminEndpoint);
  if (isNode(host)) {
    const api = new Api(session);
    const annotations = nodeAnnotations(host, await getNode(api, host.nodeName));
    await api.patchNode(host.nodeName, { metadata: { annotations } });
  }
  await here(session).change(
    'record the adoption',
    sh`${[recordAdoption(made.record), recordState(session, 'member')]}`,
  );
}

/** Comes before any host is a member. Otherwise `apply` would take the cluster for an install that was cut short. */
export async function adoptObjects(session: Session & SharedScope): Promise<void> {
  const lookup = sh`PATH=${session.cluster.binDir}:$PATH:/usr/local/bin:/opt/bin command -v kubectl`;
  const paths = await Promise.allSettled(
    session.controlPlanes.map((peer) => remote(session, peer).read('find kubectl', lookup)),
  );
  const kubectl = paths.find((one) => one.status === 'fulfilled')?.value.trim();
  const api = new Api(sessionAmong(session, session.controlPlanes, kubectl));
  const live = await readCluster(api, false);
  if (Object.keys(live.settings).length > 0) return;
  await api.apply([clusterRecord(session.clusterId, objectBaselines(session, live))]);
}
