/** Where each family of systems gets Docker from. */
import type { Machine } from '../machine.ts';
import type { Package, Repository } from '../systems/system.ts';
import { systemOf } from '../systems/table.ts';
import { DEFAULT_DOCKER } from './docker-releases.ts';
import type { DockerRepositoryName, DockerSettings } from './settings.ts';

const DOCKER_COM = 'https://download.docker.com/linux';

function repositoryOf({ os }: Machine, settings: DockerSettings): Repository | undefined {
  const family = systemOf(os)?.family;
  const major = os.version.split('.')[0] ?? '';
  const from = (which: DockerRepositoryName, site: string, path = ''): Repository => {
    const { url = `${DOCKER_COM}/${site}${path}`, keyUrl = `${DOCKER_COM}/${site}/gpg` } =
      settings.repositories[which] ?? {};
    return { name: 'docker-ce', url, keyUrl };
  };
  if (family === 'debian') {
    const system = [os.id, ...os.like].includes('ubuntu') ? 'ubuntu' : 'debian';
    return { ...from(system, system), suite: os.codename, components: ['stable'] };
  }
  if (family !== 'redhat' || os.id === 'amzn') return undefined;
  if (os.id === 'fedora') return from('fedora', 'fedora', `/${major}/$basearch/stable`);
  // These two number their releases in their own way.
  if (/^(kylin|openeuler)$/i.test(os.id)) return from('rh', 'centos', '/8/$basearch/stable');
  return from('rh', 'rhel', `/${major}/$basearch/stable`);
}

/** Whether the inventory can choose Docker's release there. Elsewhere it is the system's own. */
export function hasDockerReleases(machine: Machine, settings: DockerSettings): boolean {
  return repositoryOf(machine, settings) !== undefined;
}

/** `present` says that the host has a dockerd, which it keeps unless the inventory names a release. */
export function dockerPackages(
  machine: Machine,
  settings: DockerSettings,
  present: boolean,
): { packages: Package[]; repositories: Repository[] } {
  const repository = repositoryOf(machine, settings);
  const system = systemOf(machine.os);
  if (repository === undefined) {
    const own = { suse: 'docker', redhat: 'docker', clear: 'containers-basic', coreos: 'moby-engine' };
    const name = Object.entries(own).find(([family]) => family === system?.family)?.[1];
    return { packages: present || name === undefined ? [] : [{ name }], repositories: [] };
  }
  const { containerd, engine = present ? undefined : DEFAULT_DOCKER, cli = engine } = settings.versions;
  // An update that came with the rest of the system would end every pod, with no drain.
  const hold = true;
  const packages = [
    ...(present && containerd === undefined ? [] : [{ name: 'containerd.io', version: containerd, hold }]),
    ...(cli === undefined ? [] : [{ name: 'docker-ce-cli', version: cli, hold }]),
    ...(engine === undefined ? [] : [{ name: 'docker-ce', version: engine, hold }]),
  ];
  return { packages, repositories: [repository] };
}
