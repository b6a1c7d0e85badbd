import { NotSimulated, type Call } from '../program.ts';
import { complain, tool, type Options } from '../tools/options.ts';
import type { Keyspace } from './cluster.ts';
import { founders, keyspaceIn, snapshotOf, writeDatabase } from './data.ts';

function restore(call: Call, options: Options, keyspace: Keyspace): number | void {
  const { disk } = call.host;
  const [dataDir, name] = [call.path(options.get('data-dir') ?? 'default.etcd'), options.get('name')];
  if (options.has('bump-revision') !== options.has('mark-compacted'))
    return complain(call, 'Error: --mark-compacted required if --revision-bump > 0');
  const begun = founders(options.get('initial-cluster') ?? '', options.get('initial-cluster-token'));
  const own = begun.members.find((member) => member.name === name);
  if (!own) return complain(call, `Error: couldn't find local name "${name}" in the initial cluster configuration`);
  if (own.peerURLs[0] !== options.get('initial-advertise-peer-urls'))
    return complain(call, 'Error: --initial-cluster does not have the URL of --initial-advertise-peer-urls');
  if (disk.stat(dataDir) && disk.list(dataDir).length > 0)
    return complain(call, `Error: data-dir "${dataDir}" not empty or could not be read`);
  const revision = keyspace.revision + Number(options.get('bump-revision') ?? 0);
  writeDatabase(disk, dataDir, { ...begun, member: own.id, snapshot: snapshotOf({ ...keyspace, revision }) });
}

export const etcdutl = tool(
  'etcdutl write-out,w= data-dir= name= initial-advertise-peer-urls= initial-cluster= initial-cluster-token= bump-revision= mark-compacted',
  (call, options) => {
    const [noun, verb, path = ''] = options.operands;
    if (noun === 'version') return call.out(`etcdutl version: ${call.version}\n`);
    if (noun !== 'snapshot' || (verb !== 'status' && verb !== 'restore'))
      throw new NotSimulated(`etcdutl ${call.args.join(' ')}`);
    const snapshot = call.read(path);
    const keyspace = keyspaceIn(snapshot);
    if (!keyspace) return complain(call, 'Error: snapshot file integrity check failed');
    if (verb === 'restore') return restore(call, options, keyspace);
    const totalKey = [...keyspace.tables.values()].reduce((sum, { size }) => sum + size, 0);
    const status = { hash: 0, revision: keyspace.revision, totalKey, totalSize: snapshot.length };
    call.out(`${options.get('write-out') === 'json' ? JSON.stringify(status) : Object.values(status).join(', ')}\n`);
  },
);
