import type { AddonsSpec } from '../../cluster/addons/table.ts';
import { etcdAuthority } from '../../cluster/etcd-layout.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { Api, firstThat } from '../api/kubectl.ts';
import type { Remote } from '../remote.ts';
import type { Secrets } from '../secrets.ts';
import { remote, until, type Session } from '../session.ts';
import { fetchSupplied, throughHost, throughWorker, type Route } from './fetch.ts';
import { helmOn } from './helm.ts';
import type { Site } from './site.ts';

/** `founder` downloads while there is no cluster. */
export function siteOf(
  session: Session,
  setup: Pick<AddonsSpec, 'helm' | 'proxy'>,
  secrets: Secrets,
  founder?: Peer,
): Site {
  const { signal } = session;
  const options = session.cluster.downloadOptions;
  const api = new Api(session);
  const onHost: Route = async (url) => {
    const host = founder ? remote(session, founder) : await api.controlPlane();
    return throughHost({ host, options, signal, proxy: setup.proxy })(url);
  };
  const routes = [onHost, throughWorker(options, signal)];
  if (options.cache?.fetcher === 'worker') routes.reverse();
  const fetch: Site['fetch'] = (source) => fetchSupplied(source, routes, options, signal);
  return {
    api,
    fetch,
    helm: helmOn(session, api, setup, fetch),
    async readFile(path) {
      const readOn = (host: Remote): Promise<string> => host.read(`read ${path}`, sh`cat ${path}`);
      // Where etcd has hosts of its own, only they hold its CA's key.
      if (path !== etcdAuthority(session.cluster).key) return readOn(await api.controlPlane());
      return firstThat(session.etcdHosts, (peer) => readOn(remote(session, peer)), `No etcd host has ${path}.`);
    },
    until: (what, check) => until(session, what, check),
    secrets: () => secrets.known,
    hide: (more) => secrets.include(more),
  };
}
