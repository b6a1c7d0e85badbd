import { describe, expect, test } from 'vitest';
import { Secrets } from '../../../../activities/secrets.ts';
import { withAddons } from '../../../../activities/survey/addons.ts';
import { readingSession } from '../../../../activities/survey/gather.ts';
import { checkSelectors } from '../../../../cluster/addons/inherited.ts';
import { Findings } from '../../../../cluster/planner/findings.ts';
import { planCluster } from '../../../../cluster/planner/plan.ts';
import { wantedParts } from '../../../../cluster/shared-objects.ts';
import { asked } from '../../../addons/rendered.ts';
import { installed, memberIn, nodeScopeOf, planOf } from '../../facts.ts';
import { aSpec } from '../../specs.ts';
import { adopted } from './hosts.ts';

function standing(takeOver?: string[], remembered?: object) {
  const spec = adopted(aSpec({ controlPlanes: 2, workers: 1 }), remembered);
  spec.cluster.takeOver = takeOver;
  return { spec, facts: installed(spec) };
}

const actions = ({ changes }) => changes.map(({ host, action }) => `${host}: ${action}`);

describe('add-ons', () => {
  /** `running` has the rows that kubectl prints for each kind. Nothing is downloaded. */
  async function planned(vars: object, running: Record<string, string>, { spec, facts } = standing()) {
    spec.addons = (await asked(vars)).addons;
    const exec = async (_login, { source }) => {
      const stdout = running[/'get' '(\w+)' '--all-namespaces' '--no-headers'/.exec(source)?.[1]] ?? '';
      return { code: 0, stdout, stderr: '' };
    };
    const attempt = { shells: { exec, close: async () => {} }, signal: new AbortController().signal };
    const session = readingSession(attempt, spec, facts.hosts);
    const given = { session, secrets: new Secrets(spec.cluster.origin), spec, facts, records: [], offline: true };
    const { plan, verdict } = await withAddons(given, planCluster(spec, facts, { goal: 'apply' }), { goal: 'apply' });
    return { verdict, actions: actions(plan).join(), said: plan.problems.map(({ message }) => message).join('\n') };
  }
  const vars = { kube_network_plugin: 'calico', enable_nodelocaldns: true, metrics_server_enabled: true };
  const daemonset = 'kube-system   calico-node   3   3\nkube-system   nodelocaldns   3   3\n';

  test('that run are left and named, and one that does not run is installed', async () => {
    const { actions, said } = await planned(vars, { daemonset });
    expect(said).toContain('no effect: calico, nodelocaldns.');
    expect(actions).toBe('cluster: install metrics-server');
  });

  test('are handed over one by one', async () => {
    const { actions, said } = await planned(vars, { daemonset }, standing(['nodelocaldns']));
    expect(said).toContain('no effect: calico.');
    expect(actions).toContain('install nodelocaldns');
  });

  test('are left if they run without a part, as MetalLB does beside Calico', async () => {
    const customresourcedefinition = 'ipaddresspools.metallb.io   2026-01-01T00:00:00Z\n';
    const metallb = { metallb_enabled: true, kube_proxy_mode: 'iptables', metallb_speaker_enabled: false };
    const { actions, said } = await planned({ ...vars, ...metallb }, { daemonset, customresourcedefinition });
    expect([actions, said]).toEqual(['cluster: install metrics-server', expect.stringMatching(/no effect: .*metallb/)]);
  });

  test('are all handed over at once, with the network that runs', async () => {
    const { actions } = await planned({ kube_network_plugin: 'calico' }, { daemonset }, standing(['all']));
    expect(actions).toContain('install calico');
  });

  test.each([[undefined], [['all']]])('never bring a second network, with %j handed over', async (names) => {
    const { actions, said } = await planned({ kube_network_plugin: 'flannel' }, { daemonset }, standing(names));
    expect(actions).toBe('');
    expect(said).toContain('has the network flannel, and the cluster does not run it');
  });

  test('do not lose kube-proxy while the network is left', async () => {
    const cluster = standing();
    cluster.facts.cluster.objects['DaemonSet/kube-proxy'] ??= {};
    cluster.spec.cluster.kubeProxy = undefined;
    const { verdict, said } = await planned({ kube_network_plugin: 'calico' }, { daemonset }, cluster);
    expect([verdict, said]).toEqual(['refused', expect.stringContaining('leave calico as it is')]);
  });

  test("leave Kubespray's Helm until it is handed over", async () => {
    const helm = (takeOver?: string[]) => planned({ helm_enabled: true }, {}, standing(takeOver, { tools: ['helm'] }));
    expect(await helm()).toMatchObject({ actions: '', said: expect.stringContaining('no effect: helm.') });
    expect((await helm(['all'])).actions).toContain('install helm');
  });

  test('with another selector are refused before anything changes', () => {
    const workload = (app: string) => ({
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'a', namespace: 'b' },
      spec: { selector: { matchLabels: { app } } },
    });
    const findings = new Findings();
    checkSelectors('a', [workload('old')], [workload('old')], findings);
    expect(findings.verdict).toBe('ready');
    checkSelectors('a', [workload('new')], [workload('old')], findings);
    expect(findings.verdict).toBe('refused');
  });

  test('have names that the inventory must get right', async () => {
    await expect(asked({ keelson_take_over: ['core-dns'] })).rejects.toThrow('nothing to take over');
  });
});

describe('CoreDNS', () => {
  function withTheirs(takeOver?: string[]) {
    const { spec, facts } = standing(takeOver);
    const { objects, settings } = facts.cluster;
    delete settings.coredns;
    objects['Service/coredns'] = { ...objects['Service/kube-dns'], metadata: { name: 'coredns' } };
    delete objects['Service/kube-dns'];
    spec.cluster.dns.upstreams = ['192.0.2.53'];
    return { spec, facts };
  }

  test('stays whatever its variables say', () => {
    const { spec, facts } = withTheirs();
    expect(planOf(spec, facts).changes).toEqual([]);
  });

  test('is taken over under the Service that holds its address', () => {
    const { spec, facts } = withTheirs(['coredns']);
    expect(planOf(spec, facts).changes).toMatchObject([
      { action: 'take over coredns', restarts: ['coredns'], diff: expect.stringContaining('192.0.2.53') },
    ]);
    const { coredns } = wantedParts({ ...nodeScopeOf(spec, 'node1'), nodes: spec.hosts }, 'a:1', facts.cluster);
    expect(Object.keys(coredns).filter((id) => id.startsWith('Service'))).toEqual(['Service/coredns']);
  });
});

describe('k8s-certs-renew.timer', () => {
  function renewal(takeOver?: string[]) {
    const { spec, facts } = standing(takeOver);
    spec.cluster.certificates.renewalCalendar = 'weekly';
    memberIn(facts, 'node1').activeUnits.push('k8s-certs-renew.timer');
    return planOf(spec, facts);
  }

  test("goes on, with no schedule beside it, and a control plane without it gets Keelson's timer", () => {
    expect(actions(renewal())).toEqual(['node2: install the last-resort renewal timer']);
  });

  test('is turned off once renewal is handed over', () => {
    const plan = renewal(['renewal']);
    expect(actions(plan)).toContain('node1: turn off k8s-certs-renew.timer');
    expect(plan.work.renewal).toMatchObject({ timers: ['node1', 'node2'], replaced: ['node1'], schedule: true });
  });
});
