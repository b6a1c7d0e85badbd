/** etcd as a service. Keelson's paths and ports are Kubespray's, so a member that has them needs next to nothing. */
import { posix } from 'node:path';
import { API_SERVER_PAIR, ETCD_PKI, EVENTS_STORE, loopbackUrl, mainStore } from '../../etcd-layout.ts';
import { runsEtcdService, servicePair, storesOf, type EtcdStore } from '../../etcd-layout.ts';
import type { Findings } from '../../planner/findings.ts';
import { joinFilePath, settingsFile } from '../../render/etcd.ts';
import { unitFile } from '../../render/unit.ts';
import type { NodeScope } from '../../scope.ts';
import { sh, type Script } from '../../shell.ts';
import type { HostFile } from '../../spec.ts';
import type { Found } from '../found.ts';
import type { Addition } from '../origin.ts';
import { agrees, variablesIn } from './etcd-settings.ts';

export const ETCD_FILES = ['/etc/etcd.env', '/etc/etcd-events.env'];

export const ETCD_PROBE = sh`for path in ${ETCD_PKI}/*.pem; do [[ ! -s $path ]] || echo "pem $path"; done
pid=$(systemctl show --property=MainPID --value etcd.service)
program=$(readlink "/proc/$pid/exe"); program=\${program% (deleted)}
[[ $program != */etcd ]] || echo "etcd $program $("/proc/$pid/exe" --version | sed -n 's/^etcd Version: //p')"`;

/** What says who a member is, with the variable that has to agree. */
const IDENTITY: Record<string, string> = {
  ETCD_NAME: 'etcd_member_name',
  ETCD_DATA_DIR: 'etcd_data_dir',
  ETCD_INITIAL_ADVERTISE_PEER_URLS: 'access_ip',
  ETCD_ADVERTISE_CLIENT_URLS: 'access_ip',
  ETCD_CERT_FILE: "the host's name",
  ETCD_PEER_CERT_FILE: "the host's name",
};

function probed(found: Found, word: string): string[][] {
  const lines = (found.probes.kubespray ?? '').split('\n').map((line) => line.split(' '));
  return lines.filter(([first]) => first === word).map((words) => words.slice(1));
}

export function memberNameOn({ files }: Found): string | undefined {
  return variablesIn(files['/etc/etcd.env'] ?? '').get('ETCD_NAME');
}

function checkMember({ cluster, host }: NodeScope, store: EtcdStore, found: Found, findings: Findings): void {
  const { path, content } = settingsFile(cluster, host, store);
  const [wanted, live] = [variablesIn(content), variablesIn(found.files[path] ?? '')];
  for (const [name, variable] of Object.entries(IDENTITY)) {
    if (agrees(name, wanted.get(name), live.get(name))) continue;
    const message = `${path} has ${name}=${live.get(name) ?? ''}, and the inventory makes it ${wanted.get(name)}.`;
    findings.refuse(message, `Correct ${variable} in the inventory.`, host.name);
  }
  const loopback = loopbackUrl(host, store);
  if (!live.get('ETCD_LISTEN_CLIENT_URLS')?.split(',').includes(loopback)) {
    const remedy = `Add it to ETCD_LISTEN_CLIENT_URLS in ${path}, and restart ${store.name}.`;
    findings.refuse(`${store.name} does not listen at ${loopback}, where Keelson asks it.`, remedy, host.name);
  }
  if (live.has('ETCD_WAL_DIR')) {
    const message = `${path} has ETCD_WAL_DIR, and Keelson goes by the data folder alone to tell what a member holds.`;
    findings.refuse(message, 'Replace the member with one that has none.', host.name);
  }
}

/** An upgrade replaces the program in `bin_dir`, and goes by the version of etcdctl. */
function checkProgram({ cluster, host }: NodeScope, found: Found, findings: Findings): void {
  const [path, version] = probed(found, 'etcd')[0] ?? [];
  const client = found.programs.etcd?.version;
  if (path !== `${cluster.binDir}/etcd`) {
    const remedy = 'Correct bin_dir. If etcd runs under Docker, first move it to etcd_deployment_type: host.';
    findings.refuse(`etcd.service does not run ${cluster.binDir}/etcd.`, remedy, host.name);
  } else if (client !== version) {
    const message = `It runs etcd ${version}, and its etcdctl is ${client ?? 'missing'}.`;
    findings.refuse(message, `Put etcdctl ${version} into ${cluster.binDir}.`, host.name);
  }
}

function checkCertificates({ host }: NodeScope, found: Found, findings: Findings): void {
  const pairs = [
    ...(host.roles.etcd ? ['ca', `admin-${host.name}`] : []),
    ...(host.roles.controlPlane ? [`node-${host.name}`] : []),
  ];
  const present = probed(found, 'pem').flat();
  const needed = pairs.map(servicePair).flatMap(({ certificate, key }) => [certificate, key]);
  const lacking = needed.filter((path) => !present.includes(path));
  if (lacking.length === 0) return;
  const remedy = 'Give the host the name that Kubespray knew it by, or copy them from the first etcd host.';
  findings.refuse(`It lacks ${lacking.join(', ')}.`, remedy, host.name);
}

export function checkEtcd(scope: NodeScope, found: Found, findings: Findings): void {
  const { cluster, host } = scope;
  const listed = runsEtcdService(cluster, host) ? storesOf(cluster) : [];
  const runs = ({ name }: EtcdStore): boolean => found.seen.activeUnits.includes(name);
  for (const store of [mainStore(cluster), EVENTS_STORE]) {
    const isListed = listed.some(({ name }) => name === store.name);
    const decides = store === EVENTS_STORE ? 'etcd_events_cluster_enabled' : 'etcd_deployment_type and the group etcd';
    if (isListed && runs(store)) checkMember(scope, store, found, findings);
    else if (isListed)
      findings.refuse(`${store.name}.service does not run.`, `Start it, or correct ${decides}.`, host.name);
    else if (runs(store))
      findings.refuse(
        `It runs ${store.name}.service, and the inventory does not say so.`,
        `Correct ${decides}.`,
        host.name,
      );
  }
  if (listed.length > 0 && runs(mainStore(cluster))) checkProgram(scope, found, findings);
  if (cluster.etcd.deployment === 'host') checkCertificates(scope, found, findings);
}

/**
 * Kubespray's unit waits for a quorum before it counts as started, and a restore starts the members one by one. That
 * also begins the cluster for events anew, through the second file.
 */
function dropIn(store: EtcdStore): HostFile {
  return unitFile(`${store.name}.service.d/zz-keelson.conf`, {
    Unit: { StartLimitIntervalSec: 0 },
    Service: { Type: 'simple', RestartSec: 2, EnvironmentFile: `-${joinFilePath(store)}` },
  });
}

function write({ path, content }: HostFile): Script {
  return sh`mkdir -p ${posix.dirname(path)}
printf %s ${content} >${path}.draft; chmod 644 ${path}.draft; sync ${path}.draft; mv -f ${path}.draft ${path}`;
}

export function etcdAdditions({ cluster, host }: NodeScope): Addition[] {
  const own = servicePair(`node-${host.name}`);
  const link: Addition = {
    action: `link ${API_SERVER_PAIR.certificate} to its own certificate`,
    reason: "Kubespray has every API server use the first control plane's",
    script: sh`${(['certificate', 'key'] as const).map(
      (part) => sh`ln -sfT ${posix.basename(own[part])} ${API_SERVER_PAIR[part]}`,
    )}`,
  };
  const unit: Addition = {
    action: "add a drop-in to etcd's unit",
    reason: 'from its next start, it must be able to start without a quorum',
    script: sh`${storesOf(cluster).map(dropIn).map(write)}`,
  };
  return [
    ...(cluster.etcd.deployment === 'host' && host.roles.controlPlane ? [link] : []),
    ...(runsEtcdService(cluster, host) ? [unit] : []),
  ];
}
