import { describe, expect, test } from 'vitest';
import { revisedSettings, unexplainedSettings } from '../../../../cluster/adoption/kubespray/etcd-settings.ts';
import { kubespray } from '../../../../cluster/adoption/kubespray/origin.ts';
import { kindOf } from '../../../../cluster/certificates/expiry.ts';
import { EVENTS_STORE, mainStore, memberName } from '../../../../cluster/etcd-layout.ts';
import { settingsFile } from '../../../../cluster/render/etcd.ts';
import { hostIn } from '../../facts.ts';
import { aSpec } from '../../specs.ts';
import { adopted, foundOn, refusalsOf } from './hosts.ts';

const SSL = '/etc/ssl/etcd/ssl';
const cluster = (etcd: object = {}) =>
  aSpec({ controlPlanes: 1, workers: 0, cluster: { etcd: { deployment: 'host', ...etcd } } });

function rendered(flags: Record<string, string> = {}, events = false): string {
  const spec = adopted(cluster(), { etcdMember: 'etcd7' });
  const [host] = spec.hosts;
  host.settings.etcd = { flags };
  return settingsFile(spec.cluster, host, events ? EVENTS_STORE : mainStore(spec.cluster)).content;
}

/** The same settings as Ansible spells them, among its own. */
const theirs = (text = rendered()) =>
  `# Theirs\n${text
    .replace(/^#.*\n/, '')
    .replaceAll('"', '')
    .replaceAll('=true', '=True')}` + 'ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd\nETCD_MAX_WALS=5\n\nETCD_ENABLE_V2=true\n';

describe('/etc/etcd.env', () => {
  const live = theirs();

  test('stays byte for byte while it means what the inventory says', () => {
    expect(revisedSettings(rendered(), rendered(), live, false)).toBe(live);
    expect(revisedSettings(rendered({ 'max-wals': '5', metrics: 'basic' }), rendered(), live, false)).toBe(live);
    const unfinished = live.replace('STATE=existing', 'STATE=new');
    expect(revisedSettings(rendered(), rendered(), unfinished, false)).toBe(unfinished);
  });

  test('takes a new setting, keeps the rest, and loses the setting when the inventory does', () => {
    const asked = rendered({ 'max-wals': '9' });
    const changed = revisedSettings(asked, rendered(), live, false);
    expect(changed).toBe(`${live.replace('ETCD_MAX_WALS=5\n', '')}ETCD_MAX_WALS="9"\n`);
    expect(revisedSettings(asked, asked, changed, false)).toBe(changed);
    expect(revisedSettings(rendered(), asked, changed, false)).toBe(live.replace('ETCD_MAX_WALS=5\n', ''));
  });

  test('is corrected where the inventory was not true of it', () => {
    const asked = rendered({ 'election-timeout': '3000' });
    expect(revisedSettings(asked, asked, live, false)).toContain('ETCD_ELECTION_TIMEOUT="3000"');
  });

  test('of the cluster for events may lack what Kubespray never gave it, until that changes', () => {
    const asked = rendered({ 'log-level': 'warn' }, true);
    const events = theirs(rendered({}, true)).replace(/^ETCDCTL_.*\n/gm, '');
    expect(revisedSettings(asked, asked, events, true)).toBe(events);
    expect(revisedSettings(rendered({ 'log-level': 'error' }, true), asked, events, true)).toContain('LEVEL="error"');
  });

  test('has only those settings reported that change what etcd does', () => {
    expect(unexplainedSettings(rendered(), live)).toEqual(['ETCD_ENABLE_V2']);
  });
});

describe('a member', () => {
  const pems = ['ca', 'admin-node1', 'node-node1'].flatMap((name) => [`${name}.pem`, `${name}-key.pem`]);
  const probe = [...pems.map((name) => `pem ${SSL}/${name}`), 'etcd /usr/local/bin/etcd 3.5.16'].join('\n');
  const found = ({ env = theirs(), probed = probe, units = ['etcd'] } = {}) =>
    foundOn(
      cluster(),
      'node1',
      {
        units: {},
        files: { '/etc/etcd.env': env },
        probes: { kubespray: probed },
        programs: { etcd: { path: '/usr/local/bin/etcdctl', version: '3.5.16' } },
      },
      units,
    );

  test('keeps the name that it has, wherever the inventory lists it now', () => {
    const spec = adopted(cluster(), kubespray.recognise(found()));
    expect(memberName(hostIn(spec, 'node1'), EVENTS_STORE)).toBe('etcd7-events');
    expect(refusalsOf(cluster(), 'node1', found())).toEqual([]);
  });

  test("of Keelson's own is not taken for Kubespray's", () => {
    expect(kubespray.recognise(found({ env: rendered() }))).toBeUndefined();
  });

  test.each([
    ['another data folder', { env: theirs().replace('/var/lib/etcd', '/data') }, 'etcd_data_dir'],
    ['another name for its host', { env: theirs().replaceAll('member-node1', 'member-a') }, "the host's name"],
    ['no loopback listener', { env: theirs().replace(',https://127.0.0.1:2379', '') }, 'does not listen'],
    ['a log apart from its data', { env: `${theirs()}ETCD_WAL_DIR=/wal\n` }, 'ETCD_WAL_DIR'],
    ['no key for the CA', { probed: probe.replace('ca-key', 'gone') }, 'ca-key.pem'],
    ['a program under Docker', { probed: probe.replace(/^etcd .*/m, '') }, 'Docker'],
    ['an etcdctl of another version', { probed: probe.replace('3.5.16', '3.4.1') }, 'etcdctl 3.4.1'],
    ['a cluster for events that is not listed', { units: ['etcd', 'etcd-events'] }, 'etcd_events_cluster_enabled'],
    ['a unit that is down', { units: [] }, 'does not run'],
  ])('is refused with %s', (_what, change, words) => {
    expect(refusalsOf(cluster(), 'node1', found(change)).join()).toContain(words);
  });

  test('is refused under another name than the inventory gives', () => {
    const spec = cluster();
    hostIn(spec, 'node1').settings.etcd = { memberName: 'first', flags: {} };
    expect(refusalsOf(spec, 'node1', found()).join()).toContain('ETCD_NAME=etcd7');
  });

  test("holds copies of other hosts' certificates, which its renewal would leave due for good", () => {
    const kinds = ['member-a', 'node', 'node-a.b', 'admin-b'].map((name) => kindOf(`${SSL}/${name}.pem`, 'a'));
    expect(kinds).toEqual(['etcd', 'etcd', 'other', 'other']);
  });
});
