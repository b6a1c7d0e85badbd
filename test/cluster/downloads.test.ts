import { describe, expect, it } from 'vitest';
import { shippedDigest } from '../../cluster/digests.ts';
import { archOf, artifact, digestFromChecksumFile } from '../../cluster/downloads.ts';
import type { Program } from '../../cluster/spec.ts';
import { aCluster } from './specs.ts';

it('names the architectures that it has releases for', () => {
  expect(['x86_64', 'aarch64', 'armv7l'].map(archOf)).toEqual(['amd64', 'arm64', undefined]);
});

describe('artifact', () => {
  it("prefers the inventory's lone digest, then its table, then Keelson's", () => {
    const cluster = aCluster({
      downloads: { kubelet: { digest: 'sha256:lone', digests: { amd64: { '1.33.4': 'sha256:table' } } } },
    });
    expect(artifact(cluster, 'kubelet', '1.33.4', 'amd64', true).digest).toBe('sha256:lone');
    expect(artifact(cluster, 'kubelet', '1.33.4', 'amd64', false).digest).toBe('sha256:table');
    expect(artifact(cluster, 'kubelet', '1.33.4', 'arm64', false)).toMatchObject({
      digest: shippedDigest('kubelet', '1.33.4', 'arm64'),
      checksumUrls: [],
    });
  });

  it('does not take one version or architecture for another', () => {
    const digests = [
      shippedDigest('kubelet', '1.33.1', 'amd64'),
      shippedDigest('kubelet', '1.33.1', 'arm64'),
      shippedDigest('kubelet', '1.33.11', 'amd64'),
    ];
    expect(new Set(digests).size).toBe(3);
    expect(shippedDigest('kubelet', '1.33', 'amd64')).toBeUndefined();
  });

  it.each<[Program, string, string]>([
    ['kubeadm', 'kubeadm', 'kubeadm.sha256'],
    ['containerd', 'containerd-9.9.9-linux-arm64.tar.gz', 'containerd-9.9.9-linux-arm64.tar.gz.sha256sum'],
    ['runc', 'runc.arm64', 'runc.sha256sum'],
    ['cniPlugins', 'cni-plugins-linux-arm64-v9.9.9.tgz', 'cni-plugins-linux-arm64-v9.9.9.tgz.sha256'],
    ['etcd', 'etcd-v9.9.9-linux-arm64.tar.gz', 'SHA256SUMS'],
  ])("falls back to the checksum file of %s's publisher", (program, name, checksumFile) => {
    const found = artifact(aCluster(), program, '9.9.9', 'arm64', true);
    expect(found.digest).toBeUndefined();
    expect(found.publishedName).toBe(name);
    expect(found.fileName).toContain(`${program}-9.9.9-arm64`);
    expect(found.checksumUrls).toEqual([found.urls[0]!.slice(0, -name.length) + checksumFile]);
  });

  it("keeps a mirror's sealed login and its query", () => {
    const cluster = aCluster({ downloads: { runc: { urls: ['https://<sealed:e30>@mirror/{version}/runc?key=a/b'] } } });
    expect(artifact(cluster, 'runc', '9.9.9', 'amd64', true).checksumUrls).toEqual([
      'https://<sealed:e30>@mirror/9.9.9/runc.sha256sum?key=a/b',
    ]);
  });

  it("tells containerd's static build from the usual one", () => {
    const urls = ['https://mirror/containerd-static-{version}-linux-{arch}.tar.gz'];
    const usual = artifact(aCluster(), 'containerd', '2.1.9', 'amd64', true);
    const found = artifact(aCluster({ downloads: { containerd: { urls } } }), 'containerd', '2.1.9', 'amd64', true);
    expect(found.publishedName).toBe('containerd-static-2.1.9-linux-amd64.tar.gz');
    expect(found.digest).toMatch(/^sha256:/);
    expect(found.digest).not.toBe(usual.digest);
    expect(found.fileName).not.toBe(usual.fileName);
  });
});

describe('digestFromChecksumFile', () => {
  const ours = 'a'.repeat(64);
  const other = 'b'.repeat(64);

  it.each([
    ['a digest alone', ours],
    ['a byte-order mark, capitals and CRLF', `\uFEFF${ours.toUpperCase()}\r\n`],
    ['several files', `${other}  runc.amd64.asc\n${other}  old-runc.amd64\n${ours}  runc.amd64\n`],
    ['binary mode', `${ours} *runc.amd64\n`],
    ['a folder', `${ours}  ./release/runc.amd64\n`],
    ['a signature', `-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n${ours}  runc.amd64\n${other}\n`],
  ])('reads %s', (_what, text) => {
    expect(digestFromChecksumFile(text, 'runc.amd64')).toBe(`sha256:${ours}`);
  });

  it('knows SHA-512 by its length', () => {
    expect(digestFromChecksumFile(ours + other, 'kubelet')).toBe(`sha512:${ours}${other}`);
  });

  it.each(['', '<html>Not Found</html>', `${ours}  runc.arm64`, `${ours}\n${other}`, ours.slice(1)])(
    'finds nothing in %j',
    (text) => {
      expect(digestFromChecksumFile(text, 'runc.amd64')).toBeUndefined();
    },
  );
});
