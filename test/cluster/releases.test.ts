import { describe, expect, it } from 'vitest';
import { shippedDigest } from '../../cluster/digests.ts';
import {
  corednsTag,
  DEFAULT_KUBERNETES,
  etcdPath,
  latestPatch,
  minorOf,
  pauseTag,
  releaseFor,
  releaseProblems,
  supportOf,
} from '../../cluster/releases.ts';
import type { Release } from '../../cluster/spec.ts';

const MINORS = Array.from({ length: 10 }, (_, index) => `1.${28 + index}`);
const OLD_RUNTIME = { containerd: '1.7.24', runc: '1.1.15', cniPlugins: '1.1.1', etcd: '3.5.16' };

describe('the version table', () => {
  it.each([
    ['1.27.16', 'unsupported'],
    ['1.28.0', 'adoptable'],
    ['v1.30.14', 'adoptable'],
    ['1.31.0', 'installable'],
    ['1.37.9', 'installable'],
    ['1.38.0', 'unsupported'],
    ['1.3.1', 'unsupported'],
    ['latest', 'unsupported'],
  ])('counts %s as %s', (version, support) => {
    expect(supportOf(version)).toBe(support);
  });

  it.each(MINORS)('has defaults for %s that work together', (minor) => {
    const release = releaseFor(latestPatch(minor)!);
    expect(minorOf(release.kubernetes)).toBe(minor);
    expect([...releaseProblems(release, 'stacked'), ...releaseProblems(release, 'host')]).toEqual([]);
  });

  it.each(MINORS.slice(0, -1))('ships a digest for each default of %s', (minor) => {
    const { kubernetes, ...rest } = releaseFor(latestPatch(minor)!);
    const programs = { kubeadm: kubernetes, kubelet: kubernetes, kubectl: kubernetes, ...rest };
    for (const program of Object.keys(programs) as (keyof typeof programs)[]) {
      for (const arch of ['amd64', 'arm64'] as const) {
        expect(shippedDigest(program, programs[program], arch), program).toMatch(/^sha256:[\da-f]{64}$/);
      }
    }
  });

  it('defaults to the newest patch release of its minor', () => {
    expect(latestPatch(minorOf(DEFAULT_KUBERNETES))).toBe(DEFAULT_KUBERNETES);
  });

  it.each([
    ['1.32.3', '3.10', 'v1.11.3'],
    ['1.33.4', '3.10', 'v1.12.0'],
    ['1.34.3', '3.10.1', 'v1.12.1'],
  ])('has the tags that kubeadm %s lists', (version, pause, coredns) => {
    expect([pauseTag(version), corednsTag(version)]).toEqual([pause, coredns]);
  });

  it('keeps the patch release that it is given, and refuses an unknown minor', () => {
    expect(releaseFor('v1.33.4').kubernetes).toBe('1.33.4');
    expect(latestPatch('1.38')).toBeUndefined();
    expect(() => releaseFor('1.38.0')).toThrow('It installs 1.31 to 1.37');
  });
});

describe('releaseProblems', () => {
  it.each(['1.32.3', '1.33.4', '1.34.3'])('accepts an old runtime and etcd under %s', (kubernetes) => {
    expect(releaseProblems({ kubernetes, ...OLD_RUNTIME })).toEqual([]);
  });

  it.each<[Partial<Release>, string]>([
    [{ containerd: '1.5.18' }, 'containerd 1.5.18 lacks'],
    [{ cniPlugins: '0.9.1' }, 'CNI plugins 0.9.1'],
    [{ etcd: '3.5.10' }, 'Use 3.5.11 or later'],
    [{ etcd: '3.7.0' }, 'no longer has'],
    [{ kubernetes: '1.36.4' }, 'Use 3.6.0 or later'],
    [{ kubernetes: '1.38.0' }, 'does not know'],
    [{ runc: 'latest' }, 'runc version "latest"'],
  ])('explains %j', (change, problem) => {
    expect(releaseProblems({ kubernetes: '1.33.4', ...OLD_RUNTIME, ...change })).toEqual([
      expect.stringContaining(problem),
    ]);
  });

  it("holds etcd as a service to kubeadm's preflight check", () => {
    expect(releaseProblems({ kubernetes: '1.34.3', ...OLD_RUNTIME }, 'host')).toEqual([
      expect.stringContaining('Use 3.5.24 or later'),
    ]);
    expect(releaseProblems({ kubernetes: '1.33.4', ...OLD_RUNTIME }, 'host')).toEqual([]);
  });
});

describe('etcdPath', () => {
  it.each([
    ['3.5.16', '3.5.16', []],
    ['3.5.16', '3.5.30', ['3.5.30']],
    ['3.5.30', '3.5.16', ['3.5.16']],
    ['3.5.16', '3.6.5', ['3.5.32', '3.6.5']],
    ['3.5.32', '3.6.5', ['3.6.5']],
    ['3.5.16', '3.7.0', ['3.5.32', '3.6.11', '3.7.0']],
    ['3.4.13', '3.6.14', ['3.5.32', '3.6.14']],
    ['3.6.14', '3.7.0', ['3.7.0']],
  ])('goes from %s to %s', (from, to, versions) => {
    expect(etcdPath(from, to)).toEqual({ versions });
  });

  it('refuses to go back a minor, or past the ones it knows', () => {
    expect(etcdPath('3.6.5', '3.5.33')).toEqual({ problem: expect.stringContaining('cannot go back') });
    expect(etcdPath('3.6.5', '3.8.0')).toEqual({ problem: expect.stringContaining('knows no way') });
  });
});
