import type { Layer } from '../process.ts';
import { etcd } from './daemon.ts';
import { etcdctl } from './etcdctl.ts';
import { etcdutl } from './etcdutl.ts';

export const ETCD: Layer = { programs: { etcdctl, etcdutl }, daemons: { etcd } };
