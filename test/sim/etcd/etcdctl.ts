/** A request that would time out fails at once. */
import { toText } from '../disk.ts';
import { NotSimulated, type Call } from '../program.ts';
import { complain, tool, type Options } from '../tools/options.ts';
import { connectEtcd, type Etcd } from './client.ts';
import { EtcdError, hexOf } from './cluster.ts';
import { snapshotOf } from './data.ts';

interface Invocation {
  call: Call;
  options: Options;
  endpoints: string[];
  open(endpoints?: string[]): Etcd;
}

/** Ids are numbers that JavaScript cannot hold. */
function printJson({ call, options }: Invocation, value: unknown): void {
  if (options.get('write-out') !== 'json') throw new NotSimulated('etcdctl without --write-out=json');
  call.out(`${JSON.stringify(value).replace(/"(ID|leader|cluster_id|member_id)":"(\d+)"/g, '"$1":$2')}\n`);
}

const headerOf = ({ cluster, member }: Etcd): object => ({ cluster_id: cluster.id, member_id: member.id });

function eachEndpoint<T>(given: Invocation, ask: (etcd: Etcd) => T): [string, T | EtcdError][] {
  const { options, endpoints } = given;
  const urls = options.has('cluster')
    ? given
        .open()
        .members()
        .flatMap((one) => one.clientURLs)
    : endpoints;
  return urls.map((url) => {
    try {
      return [url, ask(given.open([url]))];
    } catch (error) {
      if (error instanceof EtcdError) return [url, error];
      throw error;
    }
  });
}

function changeMember(given: Invocation, verb: 'promote' | 'remove', hex: string): void {
  if (!/^[\da-f]+$/.test(hex)) throw new EtcdError(`bad member ID arg (${hex}), expecting ID in Hex`);
  const etcd = given.open();
  etcd[verb](BigInt(`0x${hex}`).toString());
  given.call.out(`Member ${hex} ${verb}d ${verb === 'remove' ? 'from' : 'in'} cluster ${hexOf(etcd.cluster.id)}\n`);
}

const COMMANDS: Record<string, (given: Invocation, operand: string) => number | void> = {
  'member list'(given) {
    const etcd = given.open();
    const members = etcd.members().map(({ id, name, peerURLs, clientURLs, isLearner }) => ({
      ...{ ID: id, ...(name && { name }), peerURLs },
      ...{ ...(clientURLs.length > 0 && { clientURLs }), ...(isLearner && { isLearner }) },
    }));
    printJson(given, { header: headerOf(etcd), members });
  },

  'member add'(given) {
    const etcd = given.open();
    const { id } = etcd.add(given.options.get('peer-urls') ?? '', given.options.has('learner'));
    given.call.out(`Member ${hexOf(id)} added to cluster ${hexOf(etcd.cluster.id)}\n`);
  },

  'member promote': (given, id) => changeMember(given, 'promote', id),

  'member remove': (given, id) => changeMember(given, 'remove', id),

  'move-leader'(given, id) {
    const leading = eachEndpoint(given, (etcd) => etcd.leader === etcd.member).find(([, leads]) => leads === true);
    if (!leading) throw new EtcdError(`no leader endpoint given at [${given.endpoints.join(' ')}]`);
    given.open([leading[0]]).moveLeader(BigInt(`0x${id}`).toString());
  },

  'endpoint health'(given) {
    const report = eachEndpoint(given, (etcd) => etcd.keyspace()).map(([endpoint, answer]) =>
      answer instanceof EtcdError ? { endpoint, health: false, error: answer.message } : { endpoint, health: true },
    );
    if (given.options.has('write-out')) printJson(given, report);
    else
      for (const { endpoint, error } of report) {
        if (error) given.call.err(`${endpoint} is unhealthy: failed to commit proposal: ${error}\n`);
        else given.call.out(`${endpoint} is healthy: successfully committed proposal: took = 1ms\n`);
      }
    if (report.some(({ health }) => !health)) throw new EtcdError('unhealthy cluster');
  },

  'endpoint status'(given) {
    const all = eachEndpoint(given, (etcd) => ({
      header: { ...headerOf(etcd), revision: etcd.cluster.keyspace.revision },
      ...{ version: etcd.version.replace(/-\d+$/, ''), leader: etcd.leader?.id },
    }));
    const answers = all.flatMap(([Endpoint, Status]) => (Status instanceof EtcdError ? [] : [{ Endpoint, Status }]));
    printJson(given, answers);
    return answers.length < all.length ? complain(given.call, 'Failed to get the status of an endpoint') : 0;
  },

  'snapshot save'(given, path) {
    const { call } = given;
    call.host.disk.write(call.path(path), snapshotOf(given.open().keyspace({ serializable: true })), 0o600);
    call.out(`Snapshot saved at ${path}\n`);
  },
};

export const etcdctl = tool(
  'etcdctl endpoints= cacert= cert= key= write-out,w= dial-timeout= command-timeout= cluster learner peer-urls=',
  (call, options) => {
    const words = options.operands.join(' ');
    if (words === 'version') return call.out(`etcdctl version: ${call.version}\n`);
    const name = Object.keys(COMMANDS).find((one) => `${words} `.startsWith(`${one} `));
    if (name === undefined) throw new NotSimulated(`etcdctl ${words}`);
    const [ca = '', certificate = ''] = ['cacert', 'cert', 'key'].map((flag) =>
      toText(call.read(options.get(flag) ?? '/dev/null')),
    );
    const endpoints = options.all('endpoints').flatMap((list) => list.split(','));
    const open = (urls = endpoints): Etcd => connectEtcd(call.host, urls, { ca, certificate });
    try {
      return COMMANDS[name]!({ call, options, endpoints, open }, words.slice(name.length + 1));
    } catch (error) {
      if (!(error instanceof EtcdError)) throw error;
      return complain(call, `Error: ${error.message}`);
    }
  },
);
