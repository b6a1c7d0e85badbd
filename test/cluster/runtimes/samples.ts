import * as components from '../../../cluster/components.ts';
import type { NodeScope } from '../../../cluster/scope.ts';
import type { HostFile } from '../../../cluster/spec.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { nodeScopeOf } from '../facts.ts';
import { releaseFor } from '../../../cluster/releases.ts';

const PROXY = { https_proxy: 'http://ops:p%40$s@proxy:3128', no_proxy: 'localhost' };
const EXTRAS = { crun_enabled: true, youki_enabled: true, gvisor_enabled: true, kata_containers_enabled: true };

/** Inventories, by the name of their golden file. */
export const SAMPLES: Record<string, object> = {
  'containerd-1.7-extras': { containerd_version: '1.7.24', ...EXTRAS, kata_containers_qemu_default_memory: 1024 },
  'containerd-2-extras': { containerd_version: '2.1.9', ...EXTRAS, containerd_default_runtime: 'crun' },
  crio: { container_manager: 'crio' },
  'crio-everything': {
    container_manager: 'crio',
    ...PROXY,
    ...EXTRAS,
    gvisor_enabled: false,
    kube_reserved: true,
    crio_root: '/data/crio',
    crio_enable_metrics: true,
    crio_default_runtime: 'runc',
    crio_runtimes: [
      {
        name: 'crun',
        path: '/usr/libexec/crio/crun',
        type: 'oci',
        allowed_annotations: ['io.kubernetes.cri-o.Devices'],
      },
    ],
    crio_additional_mounts: ['/etc/ssl/site:/etc/ssl/site'],
    crio_insecure_registries: ['10.0.0.2:5000', '*.lab.example.com'],
    crio_registries: [
      {
        prefix: 'docker.io',
        location: 'registry-1.docker.io',
        unqualified: true,
        mirrors: [{ location: '10.0.0.2:5000' }, { location: 'mirror.example.com/hub' }],
      },
      { location: 'blocked.example.com', blocked: true },
    ],
    crio_registry_auth: [{ registry: '10.0.0.2:5000', username: 'ops', password: 'a"b\\c:d' }],
  },
  docker: { container_manager: 'docker' },
  'docker-everything': {
    container_manager: 'docker',
    ...PROXY,
    crun_enabled: true,
    ipv6_stack: true,
    resolvconf_mode: 'docker_dns',
    upstream_dns_servers: ['192.0.2.53'],
    docker_version: '27.5',
    docker_daemon_graph: '/data/docker',
    docker_iptables_enabled: true,
    docker_insecure_registries: ['10.0.0.2:5000'],
    docker_registry_mirrors: ['https://mirror.example.com'],
    docker_storage_options: '-s overlay2',
    docker_options: '--label=share=100%\n--label=cost=$5',
    docker_mount_flags: 'shared',
    docker_plugins: ['vieux/sshfs:latest'],
  },
};

export async function sampleScope(name: string): Promise<NodeScope> {
  const hosts = '[kube_control_plane]\ncp1 ip=192.0.2.11 ip6=2001:db8::11\n[etcd]\ncp1\n[kube_node]\ncp1\n';
  const { spec, errors, unbuilt, unsealed } = await site(
    { ...BUILT, kube_version: '1.33.4', ...SAMPLES[name] },
    { hosts },
  );
  if (errors.length + unbuilt.length > 0) throw new Error([...errors, ...unbuilt].join('\n'));
  return { ...nodeScopeOf(unsealed(spec), 'cp1'), release: { ...releaseFor('1.33.4'), ...spec.cluster.versions } };
}

export function filesOf(scope: NodeScope): HostFile[] {
  return [components.runtime, components.tools, components.kubelet].flatMap((component) => component(scope).files);
}
