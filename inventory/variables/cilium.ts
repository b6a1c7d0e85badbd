import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const bufferSize = is.parsedBy('one less than a power of 2, up to 65535', (text) =>
  /^[1-9]\d*$/.test(text) && Number(text) <= 65535 && (Number(text) & (Number(text) + 1)) === 0
    ? Number(text)
    : undefined,
);

export const CILIUM = {
  cilium_deploy_additionally: setting(is.boolean, false, 'Cilium beside another network.', {
    kubeadm: false,
    built: [false],
  }),
  cilium_version: optional(is.version, 'From 1.15.0 on.'),
  cilium_identity_allocation_mode: setting(is.oneOf('crd', 'kvstore'), 'crd', 'Where Cilium keeps identities.'),
  cilium_ipam_mode: setting(is.word, 'cluster-pool', 'Who hands out the addresses of pods.'),
  cilium_cluster_id: optional(is.integer(0, 255), "The cluster's number in a mesh."),
  cilium_tunnel_mode: setting(is.word, 'vxlan', "Cilium's encapsulation."),
  cilium_encryption_enabled: setting(is.boolean, false, 'Encrypts traffic between pods.'),
  cilium_encryption_type: setting(is.oneOf('ipsec', 'wireguard'), 'ipsec', 'With what.'),
  cilium_ipsec_enabled: optional(is.boolean, 'The old way to ask for `ipsec`.'),
  cilium_ipsec_key: optional(is.text, 'The key that `ipsec` needs.', { secret: true }),
  cilium_hubble_event_buffer_capacity: optional(bufferSize, 'How many events Hubble holds.'),
};
