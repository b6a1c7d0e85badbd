/** Keeps a balancer that others installed in step with the control planes. Its program is never changed. */
import { servesOnly } from '../../../cluster/adoption/packages/haproxy-config.ts';
import { configPathOf, following, HAPROXY_CONFIG, ownProxyOf } from '../../../cluster/adoption/packages/haproxy.ts';
import { NeedsPerson } from '../../../cluster/problem.ts';
import { sh, type Script } from '../../../cluster/shell.ts';
import { reachApi } from '../../api/kubectl.ts';
import { beside } from '../../host/files.ts';
import { tail } from '../../remote.ts';
import { here, until, type NodeSession } from '../../session.ts';

const REJECTED = 65;

function compose(stack: string, ...args: string[]): Script {
  return sh`cd ${stack}
if docker compose version >/dev/null 2>&1; then docker compose ${args}; else docker-compose ${args}; fi`;
}

/** A service reloads, and keeps its connections. Compose makes a new container, and only if its settings differ. */
export async function repointOwnProxy(session: NodeSession): Promise<void> {
  const proxy = ownProxyOf(session.host);
  if (proxy === undefined) return;
  const host = here(session);
  const path = configPathOf(proxy);
  const next = beside(path);
  const config = following(await host.read(`read ${path}`, sh`cat ${path}`), proxy, session);
  const check = proxy.stack === undefined ? sh`haproxy -c -f ${next} >&2 || exit ${REJECTED}` : sh``;
  const { code, stderr } = await host.attempt(sh`discard() { rm -f ${next}; }; trap discard EXIT
cp -L --preserve=all ${path} ${next} 2>/dev/null || cp -pL ${path} ${next}
printf %s ${config} >${next}
${check}
sync ${next}; mv -fT ${next} "$(readlink -f ${path})"
${proxy.stack === undefined ? sh`systemctl reload-or-restart haproxy` : compose(proxy.stack, 'up', '-d')}`);
  if (code === REJECTED)
    throw new NeedsPerson(`${host.name}: HAProxy rejects ${path}, so it is unchanged.\n${tail(stderr)}`);
  if (code !== 0) throw new Error(`${host.name}: could not reload HAProxy (exit ${code}).\n${tail(stderr)}`);
  const probe = reachApi(`127.0.0.1:${proxy.port}`);
  await until(session, `HAProxy on ${host.name}`, () => host.read('reach the API through it', probe));
}

/** For a reset, after which the port has to be free. A service that balances anything else goes on running. */
export async function stopOwnProxy(session: NodeSession): Promise<void> {
  const proxy = ownProxyOf(session.host);
  if (proxy === undefined) return;
  const host = here(session);
  if (proxy.stack !== undefined) {
    // Docker has stopped with containerd, and would bring the container back at its next start.
    const start = sh`[[ -d ${proxy.stack} ]] || exit 0; systemctl start docker`;
    await host.change('stop HAProxy', sh`${[start, compose(proxy.stack, 'down')]}`);
    return;
  }
  const config = await host.read(`read ${HAPROXY_CONFIG}`, sh`cat ${HAPROXY_CONFIG} 2>/dev/null || true`);
  if (config !== '' && servesOnly(config, proxy.port))
    await host.change('stop HAProxy', sh`systemctl disable --quiet --now haproxy`);
}
