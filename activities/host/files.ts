/** Pieces of scripts that write to a host. A file is written beside its place and renamed, so it is whole or absent. */
import { posix } from 'node:path';
import { RECORD_FORMAT, type HostRecord } from '../../cluster/facts.ts';
import { fixedSettings } from '../../cluster/fixed.ts';
import { KEELSON } from '../../cluster/layout.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import type { Applied } from '../../cluster/settings.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { HostFile } from '../../cluster/spec.ts';

/** The leading dot keeps the kubelet from taking it for a static pod. */
export function beside(path: string): string {
  return posix.join(posix.dirname(path), `.${posix.basename(path)}.keelson`);
}

/** The folders in which a certificate is made. One that a loss of power leaves holds a copy of the CA's key. */
export function keyScratch(certDir: string): Script {
  return sh`${certDir}/.keelson.??????`;
}

export function put({ path, content, mode, owner = 'root', group = 'root' }: HostFile): Script {
  const temporary = beside(path);
  return sh`mkdir -p ${posix.dirname(path)}
{ (umask 077 && printf %s ${content} >${temporary}) && chown ${`${owner}:${group}`} ${temporary} &&
  chmod ${mode} ${temporary} && sync ${temporary} && mv -fT ${temporary} ${path}; } || { rm -f ${temporary}; exit 1; }`;
}

export function putPrivate(path: string, content: string): Script {
  return put({ path, content, mode: '0600' });
}

/** Comes before the change, so that no crash can leave a change without its restart. */
export function owe(...names: string[]): Script {
  const paths = names.map((name) => `${KEELSON.owed}/${name}`);
  return names.length === 0 ? sh`` : sh`mkdir -p ${KEELSON.owed}; touch ${paths}; sync ${KEELSON.owed}`;
}

export function settle(...names: string[]): Script {
  return sh`rm -f ${names.map((name) => `${KEELSON.owed}/${name}`)}`;
}

export function recordSettings(name: string, applied: Applied): Script {
  return putPrivate(`${KEELSON.settings}/${name}.json`, JSON.stringify(applied));
}

export function recordState({ cluster, host, clusterId, restored }: NodeScope, state: HostRecord['state']): Script {
  const record: HostRecord = { format: RECORD_FORMAT, clusterId, state, fixed: fixedSettings(cluster, host), restored };
  return putPrivate(KEELSON.record, `${JSON.stringify(record, null, 2)}\n`);
}
