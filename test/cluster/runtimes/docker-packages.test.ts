import { expect, test } from 'vitest';
import { dockerPackages } from '../../../cluster/runtimes/docker-packages.ts';
import type { DockerSettings } from '../../../cluster/runtimes/settings.ts';
import { aMachine } from '../specs.ts';

function wanted(os: object, present = false, settings: Partial<DockerSettings> = {}): string[] {
  const all = { versions: {}, repositories: {}, ...settings } as DockerSettings;
  const { packages, repositories } = dockerPackages(aMachine({ os: { like: [], ...os } }), all, present);
  if (packages.length === 0) return [];
  const names = packages.map(({ name, version, hold }) => [name, version, hold && 'held'].filter(Boolean).join(':'));
  return [
    names.join(' '),
    ...repositories.map(({ url, suite, keyUrl }) => [url, suite, keyUrl].filter(Boolean).join(' ')),
  ];
}

const SITE = 'https://download.docker.com/linux';
const HELD = 'containerd.io:held docker-ce-cli:28.3.3:held docker-ce:28.3.3:held';
const DEBIAN = { id: 'debian', codename: 'trixie' };

test.each([
  [DEBIAN, [HELD, `${SITE}/debian trixie ${SITE}/debian/gpg`]],
  [{ id: 'ubuntu', like: ['debian'], codename: 'noble' }, [HELD, `${SITE}/ubuntu noble ${SITE}/ubuntu/gpg`]],
  [{ id: 'rocky', version: '9.5' }, [HELD, `${SITE}/rhel/9/$basearch/stable ${SITE}/rhel/gpg`]],
  [{ id: 'fedora', version: '42' }, [HELD, `${SITE}/fedora/42/$basearch/stable ${SITE}/fedora/gpg`]],
  [{ id: 'amzn', like: ['fedora'], version: '2023' }, ['docker']],
  [{ id: 'opensuse-leap' }, ['docker']],
  [{ id: 'clear-linux-os' }, ['containers-basic']],
  [{ id: 'flatcar' }, []],
])('a new %j host', (os, expected) => expect(wanted(os)).toEqual(expected));

test('a host keeps its Docker until the inventory names a release', () => {
  expect(wanted(DEBIAN, true)).toEqual([]);
  const repositories = { debian: { url: 'https://apt.example/docker', keyUrl: 'https://apt.example/key' } };
  expect(wanted(DEBIAN, true, { versions: { engine: '27.5.1' }, repositories })).toEqual([
    'docker-ce-cli:27.5.1:held docker-ce:27.5.1:held',
    'https://apt.example/docker trixie https://apt.example/key',
  ]);
});
