import { TOOL_NAMES } from '../../cluster/addons/tools.ts';
import { digest, digests, github, source } from './downloads.ts';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const TOOLS = {
  keelson_tools: optional(
    is.listOf(is.oneOf(...TOOL_NAMES)),
    'The tools that hosts get. By default, those of crictl, nerdctl and calicoctl whose version or URL is set.',
  ),
  helm_enabled: setting(is.boolean, false, 'Helm on the control planes. Charts are installed with or without it.'),
  helm_version: optional(is.version, 'Helm 3 or 4, for people and for charts alike.'),
  get_helm_url: setting(is.url, 'https://get.helm.sh', "A mirror of Helm's downloads."),
  helm_download_url: source('{{ get_helm_url }}/helm-v{{ helm_version }}-linux-{{ image_arch }}.tar.gz'),
  helm_archive_checksums: digests,
  helm_archive_checksum: digest,
  crictl_version: optional(is.version, "By default, the first release for the cluster's minor."),
  crictl_download_url: github(
    'kubernetes-sigs/cri-tools',
    'crictl_version',
    'crictl-v{{ crictl_version }}-linux-{{ image_arch }}.tar.gz',
  ),
  crictl_checksums: digests,
  crictl_binary_checksum: digest,
  nerdctl_version: optional(is.version, 'nerdctl.'),
  nerdctl_snapshotter: optional(is.matching('a name', /^[\w-]+$/), "By default, containerd's."),
  nerdctl_download_url: github(
    'containerd/nerdctl',
    'nerdctl_version',
    'nerdctl-{{ nerdctl_version }}-linux-{{ image_arch }}.tar.gz',
  ),
  nerdctl_archive_checksums: digests,
  nerdctl_archive_checksum: digest,
  calico_ctl_version: optional(is.version, 'calicoctl. By default, `calico_version`.'),
  calicoctl_download_url: github('projectcalico/calico', 'calico_ctl_version', 'calicoctl-linux-{{ image_arch }}'),
  calicoctl_binary_checksums: digests,
  calicoctl_binary_checksum: digest,
};
