/** What is swept. A test fails if a workflow type or an activity is in none of these. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { WorkflowHandle } from '@temporalio/client';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { slackProof } from '../../activities/approval/proof.ts';
import { packed, recordIn } from '../../cluster/addons/record.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { statusQuery, updates } from '../../workflows/operation/messages.ts';
import { Repository } from '../repository.ts';
import { packageChart } from '../sim/api/chart.ts';
import { storeOf } from '../sim/api/observe.ts';
import { NEWER } from '../sim/inventory.ts';
import { loginAddress } from '../sim/shells.ts';
import { packages } from '../sim/system/apt.ts';
import { setNow, sleep } from './clock.ts';
import type { Scenario, Setting } from './scenario.ts';
import { settle } from './stage.ts';

const identity = await generateIdentity();
const recipient = await identityToRecipient(identity);
const BACKUPS = { keelson_backup_recipients: [recipient], keelson_backup_identity: identity, keelson_backup_keep: 1 };
const ONE_MEMBER = 'Its only member restarts.';

/** It notes a second run, unless its host has restarted: no crash can tell then how far the first had got. */
function writeHook({ folder }: Setting): void {
  const script = '#!/bin/bash\n[[ ! -e /run/hook.lock ]] || touch /root/twice\ntouch /run/hook.lock /root/ran\n';
  mkdirSync(join(folder, 'kubeadm.pre_nodes_upgrade.d'));
  writeFileSync(join(folder, 'kubeadm.pre_nodes_upgrade.d/count'), script, {
    mode: 0o755,
  });
}

async function writeChart({ folder }: Setting): Promise<void> {
  const files = {
    'templates/greeting.yaml':
      '{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {text: {{ .Values.text }}}}',
    'templates/account.yaml': '{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Release.Name }}}}',
  };
  writeFileSync(join(folder, 'web.tgz'), await packageChart('web', '1.0.0', files));
}

function writeFleet({ folder, inventory }: Setting): object {
  writeFileSync(join(folder, 'fleet.yml'), JSON.stringify({ waves: [{ clusters: [{ name: 'edge', inventory }] }] }));
  return { inventory: join(folder, 'fleet.yml') };
}

function commitInventory({ folder }: Setting): object {
  const repository = new Repository(folder);
  repository.commit();
  return { inventory: { git: repository.folder, path: 'hosts.yml' } };
}

/** What is left is what kubeadm and a careful person would have made. */
function forgetKeelson({ world }: Setting): void {
  for (const host of world.hosts.values()) host.disk.remove(KEELSON.state);
  const store = storeOf(world);
  store.remove('ConfigMap', store.find('ConfigMap', 'keelson', 'kube-system')!);
}

function stripHost({ world }: Setting): void {
  world.host('w2').disk.remove('/usr/bin/modprobe');
  packages(world.host('w2')).delete('kmod');
}

/** Only networks leave files on nodes, and their manifests come from the internet. So an add-on is made to look like one. */
function giveLeftovers({ world }: Setting): void {
  const [store, path] = [storeOf(world), '/etc/cni/net.d/99-motd.conflist'];
  const secret = store.find('Secret', 'keelson-addon-motd', 'kube-system')!;
  store.save('Secret', { ...secret, data: { record: packed({ ...recordIn(secret), leftovers: [path] }) } });
  for (const host of world.hosts.values()) host.disk.put(path, '{}');
}

function leaveLease({ world }: Setting): void {
  const holder = { operation: 'applyCluster', workflowId: 'lost', runId: 'lost', since: new Date().toISOString() };
  for (const host of world.hosts.values()) host.disk.write(KEELSON.lease, `7 lost\n${JSON.stringify(holder)}\n`);
}

/** Gives one of the two approvals that it needs. */
async function approveThenCancel(handle: WorkflowHandle, { slack }: Setting): Promise<void> {
  const { state, plan } = await handle.query(statusQuery);
  if (state !== 'awaiting-approval' || plan === undefined) return;
  const claim = { runId: (await handle.describe()).runId, planHash: plan.hash, choice: 'approve' } as const;
  const proof = slackProof(slack.secrets.botToken, 'U0ADA', claim);
  await handle.executeUpdate(updates.approve, { args: [{ planHash: plan.hash, by: 'ada', proof }] });
  await handle.signal('cancel', { by: 'grace' });
}

const CHANGES: Record<string, Scenario> = {
  install: {
    workflow: 'installCluster',
    layout: { controlPlanes: ['cp1', 'cp2', 'cp3'], workers: ['w1'], vars: BACKUPS },
  },
  'add-worker': { workflow: 'scaleCluster', after: 'install', layout: { workers: ['w1', 'w2'] } },
  'replace-wiped': {
    workflow: 'applyCluster',
    after: 'install',
    prepare: ({ world }) => world.host('cp1').wipe(),
  },
  upgrade: {
    workflow: 'upgradeCluster',
    after: 'install',
    layout: { vars: { ...NEWER, kube_version: '1.34.3' } },
    batch: 1,
  },
  'change-settings': {
    workflow: 'applyCluster',
    after: 'install',
    layout: {
      vars: {
        kubelet_max_pods: 99,
        kube_kubeadm_apiserver_extra_args: { 'event-ttl': '2h' },
        supplementary_addresses_in_ssl_keys: ['api.example.org'],
      },
    },
    batch: 1,
  },
  'roll-back': {
    workflow: 'applyCluster',
    after: 'install',
    layout: { vars: { kube_kubeadm_apiserver_extra_args: { 'no-such-flag': 'true' }, keelson_health_timeout: 60 } },
    fails: /was put back as it was/,
    batch: 1,
  },
  remove: { workflow: 'removeNodes', after: 'add-worker', input: { hosts: ['cp1', 'w2'] }, batch: 2 },
  'remove-dead': {
    workflow: 'removeNodes',
    after: 'install',
    prepare: ({ world }) => (world.host('cp2').powerOff(), sleep(60_000)),
    input: { hosts: ['cp2'] },
  },

  'install-without-rotation': {
    workflow: 'applyCluster',
    layout: { controlPlanes: ['cp1', 'cp2', 'cp3'], workers: ['cp3'], vars: { kubelet_rotate_certificates: false } },
  },
  'install-small': {
    workflow: 'applyCluster',
    layout: { controlPlanes: ['cp1'], workers: ['w1'], vars: { ...BACKUPS, auto_renew_certificates: true } },
  },
  'grow-in-slices': {
    workflow: 'scaleCluster',
    after: 'install-small',
    layout: { workers: ['w1', 'w2', 'w3'], vars: { keelson_slice_size: 1 } },
    prepare: stripHost,
    input: { autoApprove: false },
  },
  'upgrade-systems': {
    workflow: 'upgradeCluster',
    after: 'install-small',
    layout: { vars: { kube_version: '1.34.3', system_upgrade: true, system_upgrade_reboot: 'always' } },
    prepare: writeHook,
    batch: 1,
    outage: ONE_MEMBER,
  },
  'change-small': {
    workflow: 'applyCluster',
    after: 'install-small',
    layout: {
      vars: { helm_enabled: true, kubelet_max_pods: 99, supplementary_addresses_in_ssl_keys: ['api.example.org'] },
    },
    batch: 1,
  },
  'upgrade-fleet': {
    workflow: 'upgradeFleet',
    after: 'install-small',
    layout: { vars: { kube_version: '1.34.3' } },
    input: writeFleet,
    batch: 1,
    outage: ONE_MEMBER,
  },
  reset: { workflow: 'resetCluster', after: 'install-small', batch: 2, outage: 'The cluster ends.' },
  'cancel-a-reset': {
    workflow: 'resetCluster',
    after: 'install-small',
    slack: { KEELSON_APPROVERS: 'ada=U0ADA grace=U0GRACE', KEELSON_APPROVALS_REQUIRED: '2' },
    person: approveThenCancel,
    fails: /cancel/i,
  },
  'add-addon': {
    workflow: 'applyCluster',
    after: 'install-small',
    layout: {
      vars: {
        keelson_addons: [
          { name: 'motd', objects: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'motd' }, data: {} }] },
          { name: 'web', namespace: 'shop', chart: '{{ inventory_dir }}/web.tgz', values: { text: 'hello' } },
        ],
      },
    },
    prepare: writeChart,
  },
  'remove-addon': {
    workflow: 'applyCluster',
    after: 'add-addon',
    layout: { vars: { keelson_addons: [] } },
    prepare: giveLeftovers,
  },
  adopt: {
    workflow: 'adoptCluster',
    after: 'install-small',
    layout: { vars: { kube_network_plugin: 'cni' } },
    prepare: forgetKeelson,
  },
  'grow-adopted': { workflow: 'scaleCluster', after: 'adopt', layout: { workers: ['w1', 'w2'] } },
  'adopt-without-rotation': {
    workflow: 'adoptCluster',
    after: 'install-without-rotation',
    layout: { vars: { kube_network_plugin: 'cni', kubelet_rotate_certificates: undefined } },
    prepare: forgetKeelson,
  },
  'replace-adopted': {
    workflow: 'scaleCluster',
    after: 'adopt-without-rotation',
    prepare: ({ world }) => world.host('cp2').wipe(),
  },

  'install-etcd-service': {
    workflow: 'applyCluster',
    layout: { controlPlanes: ['cp1'], workers: ['cp1'], etcd: ['e1'], vars: { etcd_deployment_type: 'host' } },
  },
  'grow-etcd-service': {
    workflow: 'scaleCluster',
    after: 'install-etcd-service',
    layout: { etcd: ['e1', 'e2', 'e3'] },
    batch: 1,
  },
  'upgrade-etcd-service': {
    workflow: 'applyCluster',
    after: 'grow-etcd-service',
    layout: { vars: { etcd_version: NEWER.etcd_version } },
    batch: 1,
  },
};

const UPKEEP: Record<string, Scenario> = {
  backup: { workflow: 'backupCluster', after: 'install' },
  restore: { workflow: 'restoreCluster', after: 'backup', batch: 4, outage: 'Every member gets new data.' },
  'backup-small': { workflow: 'backupCluster', after: 'install-small' },
  'backup-from-git': { workflow: 'backupCluster', after: 'backup-small', input: commitInventory },
  'restore-on-blank-host': {
    workflow: 'restoreCluster',
    after: 'backup-small',
    prepare: ({ world }) => world.host('cp1').wipe(),
    input: { autoApprove: false },
    batch: 2,
    outage: 'Every member is lost.',
  },
  'restore-after-power-cut': {
    workflow: 'restoreCluster',
    after: 'backup-small',
    prepare({ world }) {
      const host = world.host('cp1');
      host.powerOff();
      host.disk.write('/var/lib/etcd/member/snap/db', 'torn');
      host.boot();
      return sleep(60_000);
    },
    batch: 2,
    outage: 'Its only member is damaged.',
  },
  renew: { workflow: 'renewCertificates', after: 'install', input: { force: true }, batch: 1 },
  'renew-expired': {
    workflow: 'renewCertificates',
    after: 'install-small',
    async prepare({ world }) {
      for (const host of world.hosts.values()) host.powerOff();
      setNow(Date.now() + 400 * 86_400_000);
      for (const host of world.hosts.values()) host.boot();
    },
    batch: 2,
    outage: 'The certificates have ended.',
  },
  'renew-lapsed': {
    workflow: 'renewCertificates',
    after: 'install-small',
    // Kubelets that run meanwhile renew their own.
    async prepare({ world }) {
      setNow(Date.now() + 340 * 86_400_000);
      await settle(world);
      setNow(Date.now() + 60 * 86_400_000);
    },
    batch: 2,
    outage: 'The certificates have ended.',
  },
  'rotate-ca': { workflow: 'rotateCa', after: 'install', batch: 1 },
  'schedule-renewal': { workflow: 'scheduleRenewal', after: 'install', input: { calendar: 'monthly' } },
  unlock: { workflow: 'unlockCluster', after: 'install-small', prepare: leaveLease },
};

const errand = (workflow: Scenario['workflow'], input?: Scenario['input']): Scenario => ({
  workflow,
  after: 'backup-small',
  input,
});

const ERRANDS: Record<string, Scenario> = {
  plan: errand('planCluster'),
  inspect: errand('inspectCluster'),
  'inspect-history': errand('inspectCluster', { view: 'history' }),
  'inspect-access': errand('inspectCluster', { view: 'access' }),
  'inspect-worker': errand('inspectCluster', { view: 'worker' }),
  'inspect-inventory': errand('inspectCluster', ({ world }: Setting) => ({
    view: 'inventory',
    inventory: `${loginAddress(world.host('cp1'))},`,
    vars: { ansible_user: 'root' },
  })),
  'inspect-logs': errand('inspectCluster', { view: 'logs', host: 'w1' }),
  'inspect-certificates': errand('inspectCertificates'),
  'inspect-fleet': errand('inspectFleet', writeFleet),
  'export-kubeconfig': errand('exportKubeconfig', { recipient }),
  'list-backups': errand('listBackups'),
  'schedule-backups': errand('scheduleBackups', { calendar: 'daily' }),
  'report-drift': errand('reportDrift'),
  'schedule-drift-reports': errand('scheduleDriftReports', { calendar: 'hourly' }),
};

export const SCENARIOS: Record<string, Scenario> = { ...CHANGES, ...UPKEEP, ...ERRANDS };
