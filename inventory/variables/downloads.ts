import { z } from 'zod';
import { parseImage } from '../../cluster/bundle/image-name.ts';
import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

export const VERSIONS = {
  kube_version: optional(
    is.parsedBy('a version such as 1.33.4', (text) => /^v?(\d+\.\d+(\.\d+(-[\w.]+)?)?)$/.exec(text)?.[1]),
    'Kubernetes. Without a version, a live cluster keeps the one it runs.',
  ),
  containerd_version: optional(is.version, 'containerd.'),
  runc_version: optional(is.version, 'runc.'),
  cni_version: optional(is.version, "CNI's standard plugins."),
  etcd_version: optional(is.version, 'etcd.'),
};

export type Urls = string | string[];

const urls = is.opaque<Urls>(
  `${is.url.expects}, or a list of them`,
  z.transform((value: unknown, context) => {
    const parsed = (Array.isArray(value) ? z.array(is.url.schema).min(1) : is.url.schema).safeParse(value);
    if (parsed.success) return parsed.data;
    context.issues.push({ code: 'custom', message: parsed.error.issues[0]?.message, input: value });
    return z.NEVER;
  }),
);

export function source(template: string): Variable<Urls> {
  return setting(urls, template, 'Where it is downloaded from. A list is tried in order.');
}

const kubernetes = (program: string): Variable<Urls> =>
  source(`{{ dl_k8s_io_url }}/release/v{{ kube_version }}/bin/linux/{{ image_arch }}/${program}`);

export const github = (project: string, version: string, file: string): Variable<Urls> =>
  source(`{{ github_url }}/${project}/releases/download/v{{ ${version} }}/${file}`);

/** Kubespray's tables hold a 0 where a release has no build. */
const digestOrNone = is.kind(is.digest.expects, z.union([is.digest.schema, z.literal(0).transform(() => undefined)]));
const name = (what: string): is.Kind<string> => is.matching(what, /^[\w.-]+$/);
export const digests = optional(
  is.mapOf(name('architecture'), is.mapOf(name('version'), digestOrNone)),
  'Digests of downloads.',
);
export const digest = optional(is.digest, 'The digest of the version that the inventory names.');

export const DOWNLOADS = {
  dl_k8s_io_url: setting(is.url, 'https://dl.k8s.io', "A mirror of Kubernetes' downloads."),
  github_url: setting(is.url, 'https://github.com', "A mirror of GitHub's releases."),
  download_retries: setting(is.integer(0, 100), 4, 'How often a download is tried.'),
  download_validate_certs: setting(is.boolean, true, "Whether the server's certificate is checked."),
  files_repo: optional(is.line, 'A server with each public site in a folder of its name. It is tried first.', {
    perHost: true,
  }),
  keelson_download_mirrors: optional(is.listOf(is.url), 'More servers like `files_repo`, tried in order after it.'),
  calicoctl_alternate_download_url: optional(urls, 'Tried after `calicoctl_download_url`.'),
  download_run_once: setting(is.boolean, false, 'One host fetches each file and image, and the worker spreads it.'),
  download_localhost: setting(is.boolean, false, 'The worker fetches each file and image, and spreads it.'),
  download_delegate: optional(is.line, 'The control plane or etcd host that fetches, or `localhost`.'),
  download_force_cache: setting(is.boolean, false, 'A host fetches only what the cache lacks, and adds it there.'),
  download_cache_dir: setting(is.line, '/tmp/kubespray_cache', "The cache's folder, on the worker."),
  download_keep_remote_cache: setting(is.boolean, false, 'Hosts keep their downloads after an operation.'),
  download_container: setting(is.boolean, true, 'Whether images are fetched before they are needed.', {
    perHost: true,
  }),
  download_always_pull: setting(is.boolean, false, 'Fetches an image again, though a host has its tag.', {
    perHost: true,
  }),
  keelson_bundle: optional(is.line, 'A bundle on the worker, from which alone files, images and charts come.'),
  keelson_bundle_id: optional(
    is.matching('the id that `keelson bundle create` printed', /^sha256:[\da-f]{64}$/),
    'Refuses any bundle but the one with this id.',
  ),
  keelson_bundle_images: optional(
    is.listOf(is.parsedBy('an image', (text) => parseImage(text) && text)),
    'More images for a bundle to hold, and every node to get.',
  ),
  containerd_static_binary: setting(is.boolean, false, "Takes containerd's static build."),
  kubeadm_download_url: kubernetes('kubeadm'),
  kubelet_download_url: kubernetes('kubelet'),
  kubectl_download_url: kubernetes('kubectl'),
  containerd_download_url: github(
    'containerd/containerd',
    'containerd_version',
    "containerd-{{ 'static-' if containerd_static_binary | bool else '' }}{{ containerd_version }}-linux-{{ image_arch }}.tar.gz",
  ),
  runc_download_url: github('opencontainers/runc', 'runc_version', 'runc.{{ image_arch }}'),
  cni_download_url: github(
    'containernetworking/plugins',
    'cni_version',
    'cni-plugins-linux-{{ image_arch }}-v{{ cni_version }}.tgz',
  ),
  etcd_download_url: github('etcd-io/etcd', 'etcd_version', 'etcd-v{{ etcd_version }}-linux-{{ image_arch }}.tar.gz'),
  kubeadm_checksums: digests,
  kubelet_checksums: digests,
  kubectl_checksums: digests,
  containerd_archive_checksums: digests,
  containerd_static_archive_checksums: digests,
  runc_checksums: digests,
  cni_binary_checksums: digests,
  etcd_binary_checksums: digests,
  kubeadm_binary_checksum: digest,
  kubelet_binary_checksum: digest,
  kubectl_binary_checksum: digest,
  containerd_checksum: digest,
  containerd_archive_checksum: digest,
  containerd_static_archive_checksum: digest,
  runc_binary_checksum: digest,
  cni_binary_checksum: digest,
  etcd_binary_checksum: digest,
};

export const IMAGES = {
  kube_image_repo: setting(is.imageName, 'registry.k8s.io', "The registry of Kubernetes' images."),
  docker_image_repo: setting(is.imageName, 'docker.io', 'Stands for Docker Hub.'),
  quay_image_repo: setting(is.imageName, 'quay.io', 'Stands for Quay.'),
  github_image_repo: setting(is.imageName, 'ghcr.io', "Stands for GitHub's registry."),
  kubeadm_image_repo: setting(is.imageName, '{{ kube_image_repo }}', 'Holds kube-apiserver and its siblings.'),
  pod_infra_image_repo: setting(is.imageName, '{{ kube_image_repo }}/pause', 'The pause image.'),
  pod_infra_image_tag: optional(is.imageTag, 'Its tag.'),
  pod_infra_version: optional(is.imageTag, 'The same as `pod_infra_image_tag`.'),
  coredns_image_repo: setting(is.imageName, '{{ kube_image_repo }}/coredns/coredns', "CoreDNS's image."),
  coredns_image_tag: optional(is.imageTag, 'Its tag.'),
  coredns_version: optional(is.version, 'Its version, if no tag is given.'),
  etcd_image_repo: setting(is.imageName, '{{ quay_image_repo }}/coreos/etcd', "etcd's image.", {
    kubeadm: '{{ kube_image_repo }}/etcd',
  }),
  etcd_image_tag: optional(is.imageTag, 'Its tag.'),
  nginx_image_repo: setting(is.imageName, '{{ docker_image_repo }}/library/nginx', "nginx's image."),
  nginx_image_tag: setting(is.imageTag, '1.30.1-alpine', 'Its tag.'),
  haproxy_image_repo: setting(is.imageName, '{{ docker_image_repo }}/library/haproxy', "HAProxy's image."),
  haproxy_image_tag: setting(is.imageTag, '3.2.19-alpine', 'Its tag.'),
};
