import { clusterDns } from '../../cluster/nameservers.ts';
import { DEFAULT_DOCKER, dockerRelease } from '../../cluster/runtimes/docker-releases.ts';
import type { DockerSettings } from '../../cluster/runtimes/settings.ts';
import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import type { Surroundings } from '../spec/host.ts';

/** The C library reads no more. */
const MOST_SERVERS = 3;

function dnsOf(scope: Scope, { cluster, scope: common }: Surroundings): DockerSettings['dns'] {
  if (scope.get('resolvconf_mode') !== 'docker_dns' || common.get('dns_mode') === 'none') return undefined;
  const others = [...cluster.dns.upstreams, ...scope.get('nameservers')].filter((server) => familyOf(server));
  const servers = [...new Set([...clusterDns(cluster), ...others])];
  if (servers.length > MOST_SERVERS && scope.get('docker_dns_servers_strict')) {
    const message = `docker_dns_servers_strict is true, and Docker's containers would have ${servers.length} servers.`;
    scope.refuse(
      'docker_dns_servers_strict',
      message,
      `Name fewer, or set it to false to use the first ${MOST_SERVERS}.`,
    );
  }
  return {
    servers: servers.slice(0, MOST_SERVERS),
    searchDomains: [...scope.get('docker_dns_search_domains'), ...scope.get('searchdomains')],
    options: scope.get('docker_dns_options'),
  };
}

function versionOf(scope: Scope, name: `docker_${'' | 'cli_' | 'containerd_'}version`): string | undefined {
  const given = scope.get(name);
  if (given === undefined || /^\d+\.\d+\.\d+$/.test(given)) return given;
  if (/^[a-z]/.test(given)) {
    const message = `${name} is ${given}, so a new host gets ${name.includes('containerd') ? 'the newest' : DEFAULT_DOCKER} and the others keep what they have.`;
    scope.report('warning', name, message, 'Name a version, to move them all to it.');
    return undefined;
  }
  const version = name === 'docker_containerd_version' ? undefined : dockerRelease(given);
  if (version === undefined)
    scope.refuse(name, `${name} is ${given}, and Keelson knows no such release.`, 'Name all three numbers, in quotes.');
  return version;
}

export function dockerOf(scope: Scope, around: Surroundings): DockerSettings {
  const engine = versionOf(scope, 'docker_version');
  const repositories = (['debian', 'ubuntu', 'fedora', 'rh'] as const).map((system) => [
    system,
    { url: scope.get(`docker_${system}_repo_base_url`), keyUrl: scope.get(`docker_${system}_repo_gpgkey`) },
  ]);
  return {
    versions: {
      engine,
      cli: versionOf(scope, 'docker_cli_version') ?? engine,
      containerd: versionOf(scope, 'docker_containerd_version'),
    },
    repositories: Object.fromEntries(repositories) as DockerSettings['repositories'],
    binDir: scope.get('docker_bin_dir'),
    rootDir: scope.get('docker_daemon_graph'),
    iptables: scope.get('docker_iptables_enabled'),
    insecureRegistries: scope.get('docker_insecure_registries'),
    mirrors: scope.get('docker_registry_mirrors'),
    logArgs: scope.get('docker_log_opts'),
    args: (['docker_storage_options', 'docker_options'] as const).flatMap((one) => scope.get(one) ?? []),
    dns: dnsOf(scope, around),
    mountFlags: scope.get('docker_mount_flags'),
    plugins: scope.get('docker_plugins'),
    logLevel: scope.get('cri_dockerd_log_level'),
  };
}
