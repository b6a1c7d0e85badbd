/** The API is reached through `kubectl` on any control plane whose own server is ready. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../cluster/json.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import { tail, type Remote } from '../remote.ts';
import { messageOf, remote, type Session } from '../session.ts';
import { ConnectionLost, type ExecResult } from '../ssh/shell.ts';

/** How long a control plane may stay silent before the next one is asked as well. */
const PATIENCE_MS = 1500;

/**
 * An API server has connections to every etcd member for each kind of object, uses them in turn, and learns that one
 * leads to a dead host only by failing a request on it. A read of several kinds can so fail once for each member.
 */
const DEAD_MEMBER = /rpc error: code = Unavailable/;

export function kubectl(cluster: ClusterSpec, args: string[], timeout = '20s'): Script {
  const cache = '/run/keelson-kubectl';
  return sh`${`${cluster.binDir}/kubectl`} --kubeconfig ${KUBERNETES.adminKubeconfig} --cache-dir ${cache} --request-timeout ${timeout} ${args}`;
}

/** Whether this control plane's own API server passes the check. A host that does not answer does not. */
export function passes(session: Session, peer: Peer, check: '/livez' | '/readyz'): Promise<boolean> {
  return remote(session, peer)
    .ask(kubectl(session.cluster, ['get', '--raw', check], '5s'))
    .then(
      ({ code }) => code === 0,
      () => false,
    );
}

/** Succeeds on any answer from an API server behind `endpoint`, a refusal too. */
export function reachApi(endpoint: string): Script {
  return sh`curl --silent --show-error --insecure --noproxy '*' --max-time 5 --output /dev/null ${`https://${endpoint}/livez`}`;
}

/** The first of `peers` on which `probe` succeeds. They are asked in order, and a slow one does not hold up the rest. */
export async function firstThat<T>(peers: Peer[], probe: (peer: Peer) => Promise<T>, none: string): Promise<T> {
  const tries: Promise<T>[] = [];
  for (const peer of peers) {
    tries.push(probe(peer));
    const winner = Promise.any(tries).then(
      (value) => ({ value }),
      () => undefined,
    );
    const answer = await Promise.race([winner, sleep(PATIENCE_MS, undefined, { ref: false })]);
    if (answer) return answer.value;
  }
  return Promise.any(tries).catch((error: AggregateError) => {
    const hopeless = error.errors.length > 0 && error.errors.every((one) => one instanceof NeedsPerson);
    const cut = error.errors.some((one) => one instanceof ConnectionLost);
    throw new (hopeless ? NeedsPerson : cut ? ConnectionLost : Error)(
      [none, ...error.errors.map(messageOf)].join('\n'),
    );
  });
}

export class Api {
  readonly #session: Session;
  readonly #order: Peer[];
  #chosen?: Promise<Remote>;

  /** `lastResort` names a host whose server is about to stop, or is not there yet. */
  constructor(session: Session, lastResort?: string) {
    this.#session = session;
    this.#order = session.controlPlanes.toSorted(
      (a, b) => Number(a.name === lastResort) - Number(b.name === lastResort),
    );
  }

  /** A control plane whose API server is ready, and on which this operation holds the lease if it has one. */
  controlPlane(): Promise<Remote> {
    const { cluster, lease } = this.#session;
    // Until a join is finished, that host's kubeconfig leads to another's server. One that awaits adoption has no record.
    const ready = sh`[[ ! -e ${KEELSON.record} ]] || grep -q '"state": "member"' ${KEELSON.record} || { echo 'It has not joined yet.' >&2; exit 1; }
${kubectl(cluster, ['get', '--raw', '/readyz'], '5s')}`;
    const probe = async (peer: Peer): Promise<Remote> => {
      const host = remote(this.#session, peer);
      await (lease ? host.change('reach its API server', ready) : host.read('reach its API server', ready));
      return host;
    };
    this.#chosen ??= firstThat(this.#order, probe, 'No API server is ready.');
    return this.#chosen.catch((error: unknown) => this.#chooseAgain(error));
  }

  async attempt(args: string[], stdin?: string): Promise<ExecResult> {
    const host = await this.controlPlane();
    const script = kubectl(this.#session.cluster, args);
    const running = this.#session.lease ? host.attempt(script, { stdin }) : host.ask(script, { stdin });
    const result = await running.catch((error: unknown) => this.#chooseAgain(error));
    if (result.code !== 0) this.#chosen = undefined;
    // Other verbs print objects, and those can be Secrets.
    if (args[0] === 'drain') host.note('kubectl drain', result.code, result.stdout + result.stderr);
    return result;
  }

  async run(what: string, args: string[], stdin?: string): Promise<string> {
    for (let retries = args[0] === 'get' ? this.#session.etcdHosts.length + 1 : 0; ; retries--) {
      const { code, stdout, stderr } = await this.attempt(args, stdin);
      if (code === 0) return stdout;
      if (retries === 0 || !DEAD_MEMBER.test(stderr)) throw new Error(`Could not ${what}. ${tail(stderr, 5)}`);
    }
  }

  async get<T = JsonObject>(path: string): Promise<T> {
    return JSON.parse(await this.run(`read ${path}`, ['get', '--raw', path])) as T;
  }

  async list<T = JsonObject>(path: string): Promise<T[]> {
    return (await this.get<{ items: T[] | null }>(path)).items ?? [];
  }

  /** Server-side, so that fields which others own stay, and those which Keelson no longer sets go. */
  async apply(objects: JsonObject[]): Promise<JsonObject[]> {
    const args = [
      'apply',
      '--server-side',
      '--force-conflicts',
      '--field-manager=keelson',
      '--output=json',
      '--filename=-',
    ];
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
    const result = JSON.parse(await this.run('apply objects', args, list)) as JsonObject;
    return (result.items as JsonObject[] | undefined) ?? [result];
  }

  async patchNode(name: string, patch: JsonObject): Promise<void> {
    await this.run(
      `update node ${name}`,
      ['patch', 'node', name, '--type=merge', '--patch-file=/dev/stdin'],
      JSON.stringify(patch),
    );
  }

  #chooseAgain(error: unknown): never {
    this.#chosen = undefined;
    throw error;
  }
}
