/** etcd as a systemd service, on the control planes or on hosts of its own. */
import { storesOf, type EtcdStore } from '../../cluster/etcd-layout.ts';
import { serviceCertificates } from '../../cluster/render/etcd.ts';
import { sh } from '../../cluster/shell.ts';
import { restartUnit } from '../host/converge.ts';
import { owe, settle } from '../host/files.ts';
import { tail } from '../remote.ts';
import { here, notYet, Unhealthy, until, type NodeSession } from '../session.ts';
import { reissueServiceCertificates } from './authority.ts';
import type { EtcdMembers } from './deployment.ts';
import { etcdctl } from './members.ts';

/** A member that has died this often since it was started is not going to recover. */
const HOPELESS_RESTARTS = 5;

export function unitOf(store: EtcdStore): string {
  return `${store.name}.service`;
}

/** For a check in `until`: the wait goes on, with the member's last words, unless it keeps exiting. */
export async function notUpYet(session: NodeSession, store: EtcdStore, reason: string): Promise<never> {
  const { stdout, stderr } = await here(session).ask(sh`systemctl show --property=NRestarts --value ${unitOf(store)}
journalctl --unit ${unitOf(store)} --lines 200 --output cat --no-pager | grep -E '"level":"(warn|error|fatal|panic)"|^[^{]' | tail -n 8 >&2`);
  if (Number(stdout) < HOPELESS_RESTARTS) notYet(`${reason}\n${tail(stderr)}`);
  throw new Unhealthy(`${session.host.name}: ${store.name} keeps exiting.\n${tail(stderr)}`);
}

/** A healthy member has answered a read through the quorum, so it has caught up. */
export async function waitForMember(session: NodeSession, store: EtcdStore): Promise<void> {
  const { cluster, host } = session;
  const health = etcdctl(cluster, host, ['--dial-timeout=1s', '--command-timeout=2s', 'endpoint', 'health'], store);
  await until(session, `${store.name} on ${host.name}`, async () => {
    const { code, stderr } = await here(session).ask(health);
    if (code !== 0) await notUpYet(session, store, tail(stderr, 2));
  });
}

export const service: EtcdMembers = {
  certificates: (host) => serviceCertificates(host).map(({ certificate, key }) => ({ certificate, key })),

  async stop(session) {
    const stops = storesOf(session.cluster).map(
      (store) => sh`[[ ! -e ${`/etc/systemd/system/${unitOf(store)}`} ]] || systemctl stop ${unitOf(store)}`,
    );
    await here(session).change('stop etcd', sh`${[owe('etcd'), ...stops]}`);
  },

  async start(session) {
    for (const store of storesOf(session.cluster)) await restartUnit(session, unitOf(store));
  },

  async waitUntilHealthy(session) {
    for (const store of storesOf(session.cluster)) await waitForMember(session, store);
    await here(session).change('note the restart', settle('etcd'));
  },

  async restart(session) {
    await here(session).change('note a restart', owe('etcd'));
    await service.start(session);
    await service.waitUntilHealthy(session);
  },

  reissueCertificates: reissueServiceCertificates,
};
