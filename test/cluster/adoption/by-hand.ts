// A cluster as plain kubeadm leaves it, and its adoption with the real inventory reader and the real planner.
import type { Found } from '../../../cluster/adoption/found.ts';
import { componentsOf, type Comparisons } from '../../../cluster/adoption/host.ts';
import { inherit } from '../../../cluster/adoption/inherit.ts';
import { layoutOf } from '../../../cluster/adoption/layout.ts';
import { checkAdoption, planAdoption, scopesOf } from '../../../cluster/adoption/plan.ts';
import type { HostFacts, LiveCluster } from '../../../cluster/facts.ts';
import { staticPodsOf } from '../../../cluster/images.ts';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { unkeyed } from '../../../cluster/keyed.ts';
import type { StaticPod } from '../../../cluster/layout.ts';
import { Findings } from '../../../cluster/planner/findings.ts';
import { describeProblem } from '../../../cluster/problem.ts';
import type { NodeScope } from '../../../cluster/scope.ts';
import type { HostSpec } from '../../../cluster/spec.ts';
import { inContainer, wantedPod } from '../../../cluster/static-pods.ts';
import { toYaml } from '../../../cluster/yaml.ts';
import { inheritanceFrom } from '../../../inventory/adoption/implied.ts';
import { KUBESPRAY_HOSTS, machine, site } from '../../inventory/site.ts';
import { blankHost, planOf } from '../facts.ts';

export const RUNTIME = '/etc/containerd/config.toml';
const ADDRESSES = { cp1: '192.0.2.11', w1: '192.0.2.21', w2: '192.0.2.22' };
const ENDPOINT = '192.0.2.11:6443';

const KUBEADM_FLAGS: Record<StaticPod, JsonObject> = {
  etcd: { '--data-dir': '/var/lib/etcd', '--initial-cluster': 'cp1=https://192.0.2.11:2380' },
  'kube-apiserver': {
    '--advertise-address': '192.0.2.11',
    '--secure-port': '6443',
    '--tls-cert-file': '/etc/kubernetes/pki/apiserver.crt',
    '--enable-admission-plugins': 'NodeRestriction',
  },
  'kube-controller-manager': { '--bind-address': '127.0.0.1' },
  'kube-scheduler': { '--bind-address': '127.0.0.1' },
};

export function kubeadmPod(pod: StaticPod, more: JsonObject = {}): JsonObject {
  const image = pod === 'etcd' ? 'registry.k8s.io/etcd:3.5.21-0' : `registry.k8s.io/${pod}:v1.33.4`;
  return merge(inContainer(pod, { image, command: { '(program)': pod, ...KUBEADM_FLAGS[pod] } }), more);
}

function foundOn(name: string, address: string): Found {
  const program = (file: string, version: string) => ({ path: `/usr/local/bin/${file}`, version });
  const pods = name === 'cp1' ? (Object.keys(KUBEADM_FLAGS) as StaticPod[]) : [];
  return {
    seen: blankHost({ name, addresses: [address] } as HostSpec, {
      machine: machine(name, address),
      activeUnits: ['containerd', 'kubelet'],
      kubeletEndpoint: ENDPOINT,
      kubeletConfig: {
        apiVersion: 'kubelet.config.k8s.io/v1beta1',
        kind: 'KubeletConfiguration',
        authentication: { anonymous: { enabled: false }, x509: { clientCAFile: '/etc/kubernetes/pki/ca.crt' } },
        cgroupDriver: 'systemd',
        clusterDNS: ['10.96.0.10'],
        clusterDomain: 'cluster.local',
        containerRuntimeEndpoint: '',
        rotateCertificates: true,
        shutdownGracePeriod: '0s',
        staticPodPath: '/etc/kubernetes/manifests',
      },
      manifests: Object.fromEntries(pods.map((pod) => [pod, unkeyed(kubeadmPod(pod))])),
      certificateNames: name === 'cp1' ? ['cp1', 'kubernetes', 'kubernetes.default', '10.96.0.1', address] : [],
    }),
    programs: {
      ...Object.fromEntries(['kubeadm', 'kubelet', 'kubectl'].map((file) => [file, program(file, '1.33.4')])),
      containerd: program('containerd', '1.7.24'),
      ctr: program('ctr', '1.7.24'),
      runc: { path: '/usr/sbin/runc', version: '1.1.15' },
      cniPlugins: { path: '/opt/cni/bin/ptp', version: '1.1.1' },
    },
    commands: { kubelet: ['--kubeconfig=/etc/kubernetes/kubelet.conf', '--config=/var/lib/kubelet/config.yaml'] },
    units: {
      kubelet:
        '[Service]\nExecStart=/usr/bin/kubelet\n# a drop-in\n[Service]\nExecStart=\nExecStart=/usr/local/bin/kubelet \\\n  $ARGS\n',
      containerd: '[Service]\nExecStart=/usr/local/bin/containerd\n',
    },
    files: {
      [RUNTIME]: 'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "registry.k8s.io/pause:3.10"\n',
    },
    probes: {},
    authority: 'ours',
    nodeName: name,
    adminEndpoint: name === 'cp1' ? ENDPOINT : undefined,
  };
}

function liveCluster(): LiveCluster {
  const configMap = (data: JsonObject) => ({ data });
  const podsOf = (name: string, image: string) => ({ spec: { template: { spec: { containers: [{ name, image }] } } } });
  const clusterConfig = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    clusterName: 'kubernetes',
    kubernetesVersion: 'v1.33.4',
    networking: { dnsDomain: 'cluster.local', serviceSubnet: '10.96.0.0/12' },
    apiServer: { certSANs: ['api.example.org'] },
  };
  return {
    nodes: Object.entries(ADDRESSES).map(([name, address]) => ({
      ...{ name, resourceVersion: '1', ready: true, complaint: '', cordoned: false, kubelet: 'v1.33.4' },
      ...{ runtime: 'containerd://1.7.24', addresses: [address], podRanges: [], labels: {}, annotations: {} },
      taints: name === 'cp1' ? [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] : [],
    })),
    servingRequests: [],
    settings: {},
    objects: {
      'ConfigMap/kubeadm-config': configMap({ ClusterConfiguration: toYaml(clusterConfig) }),
      'ConfigMap/kubelet-config': configMap({ kubelet: toYaml(foundOn('w1', '').seen.kubeletConfig) }),
      'ConfigMap/cluster-info': configMap({ kubeconfig: `server: https://${ENDPOINT}` }),
      'ConfigMap/kube-proxy': configMap({
        'config.conf': toYaml({ mode: '', clusterCIDR: '', bindAddress: '0.0.0.0', iptables: { syncPeriod: '0s' } }),
        'kubeconfig.conf': `server: https://${ENDPOINT}`,
      }),
      'DaemonSet/kube-proxy': podsOf('kube-proxy', 'registry.k8s.io/kube-proxy:v1.33.4'),
      'Deployment/coredns': podsOf('coredns', 'registry.k8s.io/coredns/coredns:v1.12.0'),
      'Service/kube-dns': { spec: { clusterIP: '10.96.0.10' } },
    },
  };
}

export function byHand() {
  const hosts = Object.fromEntries(Object.entries(ADDRESSES).map(([name, address]) => [name, foundOn(name, address)]));
  return { hosts: hosts as Record<keyof typeof ADDRESSES, Found>, live: liveCluster() };
}

export function renderedBy(scope: NodeScope, pod: StaticPod): JsonObject {
  const { from, ...asked } = wantedPod(scope, pod);
  return kubeadmPod(pod, asked);
}

function comparisonsFor(scope: NodeScope, found: Found): Comparisons {
  const paths = componentsOf(scope, found).flatMap(({ files }) => files.map(({ path }) => path));
  const present = paths.filter((path) => path in found.files);
  return {
    files: Object.fromEntries(
      present.map((path) => [path, { content: found.files[path]!, mode: '644', owner: 'root:0', group: 'root:0' }]),
    ),
    pods: Object.fromEntries(staticPodsOf(scope).map((pod) => [pod, renderedBy(scope, pod)])),
  };
}

export async function adopt(vars: object = {}, { hosts, live } = byHand(), inventory = KUBESPRAY_HOSTS) {
  const found = new Map(Object.entries(hosts));
  const machines = new Map([...found].map(([name, { seen }]) => [name, seen.machine]));
  const layouts = new Map([...found].map(([name, one]) => [name, layoutOf(one)]));
  const { dialect } = (await site({}, { hosts: inventory })).loaded;
  const inheritance = inheritanceFrom({ hosts: [...found.values()], live }, dialect);
  const specFor = async (more: object = {}, list = inventory) => {
    const { loaded } = await site({ ...vars, ...more }, { hosts: list });
    const { spec, problems } = loaded.spec(machines, inheritance.variables);
    const errors = problems.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Error(errors.map(describeProblem).join('\n'));
    return inherit(spec, inheritance, layouts);
  };

  const spec = await specFor();
  const foreign = [...found].map(([name, { seen }]): [string, HostFacts] => [
    name,
    { ...seen, state: 'foreign', evidence: '' },
  ]);
  const stranger = { spec, found, facts: { hosts: new Map(foreign), cluster: live } };
  const findings = new Findings();
  checkAdoption(stranger, findings);
  const compared = scopesOf(stranger).hosts.map(
    (one) => [one.host.name, comparisonsFor(one, found.get(one.host.name)!)] as const,
  );
  const planned = planAdoption(stranger, new Map(compared));
  const next = planOf(spec, planned.after);
  return {
    ...planned,
    spec,
    specFor,
    verdict: findings.verdict,
    errors: [...findings.refusals, ...findings.blockers].map(describeProblem),
    warnings: [...findings.warnings.map(describeProblem), ...next.warnings].join('\n'),
    next,
    /** The plan after adoption, once the inventory has changed. */
    later: async (more: object) => planOf(await specFor(more), planned.after),
    scopeOn: (name: string, from = spec): NodeScope => ({
      ...scopesOf({ ...stranger, spec: from }).scope,
      host: from.hosts.find((host) => host.name === name)!,
      release: planned.work.release,
    }),
  };
}
