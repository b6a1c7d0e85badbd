// Every workflow that changes a host, on three clusters: one that grows, one that shrinks, and an adopted one.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { expect } from 'vitest';
import { create, expectPodsToTalk, get } from '../e2e/cluster.ts';
import { BY_HAND_VARS, lab, type Layout } from '../e2e/lab.ts';
import { expectBlank } from '../e2e/members.ts';
import type { Operation } from './points.ts';
import type { Members } from './watch.ts';

export interface Chapter extends Operation {
  /** What the workflow is given. */
  layout: Layout;
  /** What stands afterwards, if that differs. `null` is no cluster. */
  leaves?: Layout | null;
  /** Those of whom at most one may be down. */
  watched?: Members;
  /** Replaces the hosts. */
  hosts?(): Promise<unknown>;
  /** Whether the layout is first installed on them, undisturbed. */
  installed?: boolean;
  /** Whether what it leaves is refused by `plan`. */
  evenEtcd?: boolean;
  /** Gives the workflow's own options. */
  prepare?(home: string, inventory: string): Promise<object>;
  check?(): Promise<unknown>;
}

const identity = await generateIdentity();
const backups = { keelson_backup_recipients: [await identityToRecipient(identity)] };
const changed = { ...backups, kubelet_max_pods: 90 };
const upgraded = { ...changed, kube_version: '1.34.3' };

const four = (vars: object): Layout => ({ controlPlanes: [1, 2, 3], workers: [4], vars });
const all: Members = { etcd: [1, 2, 3], nodes: [1, 2, 3, 4] };
const byHand = (vars = {}): Layout => ({ controlPlanes: [1], workers: [2, 3], vars: { ...BY_HAND_VARS, ...vars } });
/** Takes a small cluster through the child workflows of a large one. */
const sliced = { keelson_slice_size: 1 };
/** Its install also shows that control planes can join with this setting. */
const shrinking = { ...sliced, kubelet_rotate_certificates: false };

const witness = (value: string): Promise<string> =>
  create(1, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'witness' }, data: { value } });

export const STORY: Chapter[] = [
  {
    name: 'installCluster',
    layout: { controlPlanes: [1], workers: [4], vars: backups },
    hosts: () => lab.reset(4),
    also: [{ activity: 'stageDownloads', host: 'node4', way: 'fill the disk', folder: '/var/cache/keelson' }],
  },
  {
    name: 'scaleCluster',
    layout: four(backups),
    also: [
      { activity: 'prepareHost', host: 'node2', way: 'freeze the worker' },
      { activity: 'joinNode', host: 'node3', way: 'partition' },
    ],
  },
  { name: 'applyCluster', layout: four(changed), watched: all },
  {
    name: 'upgradeCluster',
    layout: four(upgraded),
    watched: all,
    also: [
      { activity: 'saveSnapshot', way: 'fill the disk', folder: '/var/lib/keelson/snapshots' },
      { activity: 'updateNode', host: 'node2', way: 'freeze the worker' },
      { activity: 'updateNode', host: 'node3', way: 'partition' },
    ],
  },
  { name: 'renewCertificates', layout: four(upgraded), watched: all, prepare: async () => ({ force: true }) },
  { name: 'rotateCa', layout: four(upgraded), watched: all },
  {
    name: 'backupCluster',
    layout: four(upgraded),
    watched: all,
    prepare: async (home) => (await witness('saved'), { store: join(home, 'backups') }),
  },
  {
    name: 'restoreCluster',
    layout: four(upgraded),
    async prepare(home) {
      await witness('later');
      writeFileSync(join(home, 'identity'), identity);
      return { store: join(home, 'backups'), identity: { file: join(home, 'identity') } };
    },
    async check() {
      expect((await get(1, 'configmap witness')).data).toEqual({ value: 'saved' });
      await expectPodsToTalk(4, 1);
      await lab.on(1, 'kubectl delete pod client server --force');
    },
  },
  { name: 'scheduleRenewal', layout: four({ ...upgraded, auto_renew_certificates: true }), watched: all },
  {
    name: 'unlockCluster',
    layout: four({ ...upgraded, auto_renew_certificates: true }),
    watched: all,
    async prepare() {
      const holder = { operation: 'applyCluster', workflowId: 'lost', runId: randomUUID(), since: new Date() };
      const stdin = `90 ${holder.runId}\n${JSON.stringify(holder)}\n`;
      for (const node of all.nodes) await lab.on(node, 'cat >/var/lib/keelson/lease', { stdin });
      return { force: true };
    },
  },
  {
    name: 'removeNodes',
    layout: four(shrinking),
    hosts: () => lab.reset(4),
    installed: true,
    leaves: { controlPlanes: [1, 2], workers: [4] },
    evenEtcd: true,
    watched: all,
    restartable: [3, 4],
    prepare: async () => ({ hosts: ['node3'] }),
    check: () => expectBlank(3),
  },
  {
    name: 'resetCluster',
    layout: { controlPlanes: [1, 2], workers: [4], vars: shrinking },
    leaves: null,
    check: () => Promise.all([1, 2, 4].map(expectBlank)),
  },
  {
    name: 'adoptCluster',
    layout: byHand(),
    // The routes that `by-hand` sets do not outlive a restart.
    restartable: [],
    async hosts() {
      await lab.reset(3);
      await lab.byHand('install', 1, 2, '1.33.4');
      // So that any token found later is Keelson's.
      await lab.on(1, 'kubectl delete secrets -n kube-system --field-selector type=bootstrap.kubernetes.io/token');
    },
  },
  {
    name: 'upgradeFleet',
    layout: byHand({ ...sliced, kube_version: '1.34.3' }),
    restartable: [],
    async prepare(home, inventory) {
      const waves = [{ name: 'all', clusters: [{ name: 'adopted', inventory }] }];
      writeFileSync(join(home, 'fleet.yml'), JSON.stringify({ waves }));
      return { inventory: join(home, 'fleet.yml') };
    },
  },
];
