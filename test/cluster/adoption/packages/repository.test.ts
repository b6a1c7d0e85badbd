import { expect, test } from 'vitest';
import { aptEntry, isAmong, repositoryFor, sourcesIn } from '../../../../cluster/adoption/packages/repository.ts';

const next = (text: string, format = 'deb') => repositoryFor('1.34.3', format, sourcesIn(text));
const UPSTREAM = 'https://pkgs.k8s.io/core:/stable:/v1.34/deb/';
const DEBIAN = 'deb http://deb.debian.org/debian trixie main\n';

test.each([
  ['a line', 'deb [signed-by=/etc/apt/keyrings/k.gpg] https://pkgs.k8s.io/core:/stable:/v1.33/deb/ / # ours\r\n'],
  ['a paragraph', '\nTypes: deb\nURIs: https://pkgs.k8s.io/core:/stable:/v1.29/deb/\nSuites: /\nSigned-By: /k.gpg\n'],
  ["CRI-O's beside it", `deb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.30/deb/ /\ndeb ${UPSTREAM} /`],
])("%s leads to the next minor's repository, with its current key", (_, text) => {
  expect(next(DEBIAN + text)).toMatchObject({
    name: 'keelson-kubernetes-1.34',
    url: UPSTREAM,
    suite: '/',
    keyUrl: `${UPSTREAM}Release.key`,
  });
});

test('a mirror without TLS is trusted only through the key that the host has, whatever its address', () => {
  expect(next('deb [arch=amd64 signed-by=/k.gpg] http://u:p@10.1.33.1/kubernetes/v1.33/deb/ /')).toMatchObject({
    url: 'http://u:p@10.1.33.1/kubernetes/v1.34/deb/',
    keyUrl: 'file:///k.gpg',
    unsigned: false,
  });
});

test("an rpm repository keeps its own key's place, and one that is off does not count", () => {
  const section = (minor: string, enabled: number) => `[k${minor}]
baseurl=https://m${enabled}.example/kubernetes/v${minor}/rpm/

enabled=${enabled}
gpgkey=https://keys.example/v${minor}/key
exclude=kubelet kubeadm kubectl
`;
  expect(next(section('1.30', 0) + section('1.33', 1), 'rpm')).toMatchObject({
    url: 'https://m1.example/kubernetes/v1.34/rpm/',
    keyUrl: 'https://keys.example/v1.34/key',
  });
});

test('the retired repository gives way to pkgs.k8s.io', () => {
  expect(next('deb https://apt.kubernetes.io/ kubernetes-xenial main')?.url).toBe(UPSTREAM);
});

test('a host with no repository for a minor gets none', () => {
  expect(next(`${DEBIAN}# deb ${UPSTREAM} /\ndeb https://repo.example/kubernetes stable main`)).toBeUndefined();
});

test("the inventory's repository wins, and follows each minor on the way", () => {
  const stated = { ...aptEntry('deb https://repo.example/k/{minor} stable main')!, keyUrl: 'https://repo.example/key' };
  expect(repositoryFor('1.32.3', 'deb', sourcesIn(`deb ${UPSTREAM} /`), stated)).toMatchObject({
    url: 'https://repo.example/k/1.32',
    components: ['main'],
    keyUrl: 'https://repo.example/key',
  });
});

test('a repository that the host has is known, however it is spelt', () => {
  const sources = sourcesIn('deb http://user:secret@pkgs.k8s.io/core:/stable:/v1.34/deb /');
  expect([UPSTREAM, UPSTREAM.replace('34', '35')].map((url) => isAmong({ url }, sources))).toEqual([true, false]);
});
