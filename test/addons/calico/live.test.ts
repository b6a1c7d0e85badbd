import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { readRecords } from '../../../activities/addons/objects.ts';
import { at } from '../../../cluster/settings.ts';
import { KUBESPRAY_HOSTS } from '../../inventory/site.ts';
import { HAS_API_SERVER, startApiServer, type ApiServer } from '../api-server.ts';
import { Bench } from '../bench.ts';
import { fromMirrors, HAS_UPSTREAM, rendered } from '../rendered.ts';
import { BIRD, CALICO, containerOf, ETCD, etcdAuthorityFiles, resource, variablesOf } from './support.ts';

describe.skipIf(!HAS_API_SERVER || !HAS_UPSTREAM)('Calico in an API server', { timeout: 300_000 }, () => {
  let server: ApiServer;
  beforeAll(async () => void (server = await startApiServer()), 120_000);
  afterAll(() => server.stop());
  afterEach(() => new Bench(server.kubeconfig).clear(), 120_000);

  test('a live pool with block size 24 keeps it, with what else its owner set', async () => {
    const bench = new Bench(server.kubeconfig);
    const { get } = await rendered('calico', CALICO);
    await bench.kubectl(['create', '--filename=-'], get('CustomResourceDefinition/ippools.crd.projectcalico.org'));
    await bench.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    const spec = { cidr: '10.233.64.0/18', blockSize: 24, vxlanMode: 'Always', nodeSelector: 'has(rack)' };
    await bench.kubectl(['create', '--filename=-'], resource('IPPool', 'default-pool', spec));

    await expect(bench.apply({ ...CALICO, calico_pool_blocksize: 26 })).rejects.toThrow('keeps its block size of 24');
    await bench.apply(CALICO);
    expect((await bench.get('ippool/default-pool'))?.spec).toMatchObject({ ...spec, natOutgoing: true });
    expect((await bench.plan(CALICO)).changes).toEqual([]);
    await expect(bench.apply({ ...BIRD, calico_ipip_mode: 'Always' })).rejects.toThrow('from VXLAN to IP-in-IP');
  });

  test("it takes over from the maker's manifest, whose MTUs come from a ConfigMap", async () => {
    const bench = new Bench(server.kubeconfig);
    const [source] = (await rendered('calico', CALICO)).sources;
    await bench.kubectl(['create', '--filename=-'], (await fromMirrors(source!)).toString());
    await bench.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);

    await bench.prove({ ...CALICO, calico_veth_mtu: 1440, calico_mtu: 1400 }, async () => {
      const [agent, config] = await Promise.all(
        ['daemonset/calico-node', 'configmap/calico-config'].map((what) => bench.get(what, 'kube-system')),
      );
      const mtu = (container: string, name: string) =>
        at(config, 'data', String(at(variablesOf(containerOf(agent, container))[name], 'configMapKeyRef', 'key')));
      expect([mtu('install-cni', 'CNI_MTU'), mtu('calico-node', 'FELIX_VXLANMTU')]).toEqual(['1400', '1440']);
    });
  });

  test('scale gives a joining node its routers, and changes nothing else', async () => {
    const vars = { ...BIRD, peer_with_router: true, peers: [{ router_id: '192.0.2.1', as: 64600 }] };
    const before = new Bench(server.kubeconfig, { hosts: KUBESPRAY_HOSTS.replace(/^w2\b.*\n/gm, '') });
    await before.apply(vars);
    expect(await before.get('bgppeer/w2-192.0.2.1')).toBeUndefined();

    const scaling = new Bench(server.kubeconfig, { terms: { joining: ['w2'], onlyForJoins: true } });
    const { changes } = await scaling.apply({ ...vars, nat_outgoing: false });
    expect(changes[0]?.diff).toContain('w2-192.0.2.1');
    expect((await scaling.get('bgppeer/w2-192.0.2.1'))?.spec).toMatchObject({ node: 'w2', asNumber: 64600 });
    expect((await new Bench(server.kubeconfig).plan(vars)).changes).toEqual([]);
  });

  test("a reflector's marks come and go, and Calico's own stay", async () => {
    const own = { 'projectcalico.org/IPv4Address': '192.0.2.21/24' };
    const hosts = `${KUBESPRAY_HOSTS}[calico_rr]\nw1 cluster_id=1.0.0.1\n`;
    const [before, after] = [new Bench(server.kubeconfig, { hosts }), new Bench(server.kubeconfig)];
    await before.kubectl(['create', '--filename=-'], {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: 'w1', annotations: own },
    });
    await before.apply(BIRD);
    expect((await before.get('node/w1'))?.metadata).toMatchObject({
      labels: { 'i-am-a-route-reflector': 'true' },
      annotations: { ...own, 'projectcalico.org/RouteReflectorClusterID': '1.0.0.1' },
    });

    await after.apply(BIRD);
    expect(at(await after.get('node/w1'), 'metadata', 'annotations')).toEqual(own);
    expect(await after.get('bgppeer/rr-mesh')).toBeUndefined();
  });

  test("under etcd a change makes the Job anew, and the authority's key stays out of the cluster", async () => {
    const files = etcdAuthorityFiles();
    const bench = new Bench(server.kubeconfig, { files });
    const jobId = async () => at(await bench.get('job/calico-configure', 'kube-system'), 'metadata', 'uid');
    await bench.apply(ETCD);
    const first = await jobId();
    await bench.prove({ ...ETCD, nat_outgoing: false }, async () => {
      expect(await jobId()).not.toBe(first);
      const line = files['/etc/kubernetes/pki/etcd/ca.key']!.split('\n')[2]!;
      expect(JSON.stringify(await readRecords(bench.api)).includes(line)).toBe(false);
    });
  });
});
