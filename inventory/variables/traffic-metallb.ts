import { z } from 'zod';
import { spanOf } from '../../cluster/addons/traffic/spans.ts';
import { familyOf } from '../addresses.ts';
import * as is from './kinds.ts';
import { LINUX, maybe, namespace, tolerations } from './traffic-kinds.ts';
import { optional, setting } from './variable.ts';

function filled<T>(list: is.Kind<T[]>): is.Kind<T[]> {
  return { ...list, schema: list.schema.refine((items) => items.length > 0, 'it is empty') };
}

export function isCommunity(text: string): boolean {
  return /^\d+:\d+$/.test(text) && text.split(':').every((half) => Number(half) <= 65535);
}

const addresses = is.listOf(
  is.parsedBy('a range such as 10.0.0.0/24 or 10.0.0.5-10.0.0.9', (text) => (spanOf(text) ? text : undefined)),
);
const protocol = is.oneOf('layer2', 'bgp');
/** YAML reads an unquoted `1234:1` as a number in base 60. */
const community = is.parsedBy('a community such as "64512:100", in quotes', (text) =>
  isCommunity(text) ? text : undefined,
);
const alias = is.matching('a name of letters, digits, _ and -', /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i);
const holdTime = {
  ...is.seconds,
  schema: is.seconds.schema.refine((s) => s === 0 || s >= 3, 'it must be 0 or from 3s'),
};
/** Kubespray's samples up to 2.24 write `tollerations`. */
const placement = is.record({
  nodeselector: maybe(is.nodeSelector),
  tolerations: maybe(tolerations),
  tollerations: maybe(tolerations),
});

const pool = { ip_range: filled(addresses).schema, auto_assign: maybe(is.boolean), avoid_buggy_ips: maybe(is.boolean) };

const peer = {
  peer_address: is.address.schema,
  peer_asn: is.asNumber.schema,
  my_asn: is.asNumber.schema,
  password: maybe(is.lineOrEmpty),
  source_address: maybe(is.address),
};

const namedPeer = is.record({
  ...peer,
  address_pool: maybe(is.listOf(is.objectName)),
  communities: maybe(is.listOf(is.matching('a community\'s name, or one such as "64512:100"', /^(?!\d+$)[\w.:-]+$/))),
  aggregation_length: maybe(is.integer(1, 32)),
  localpref: maybe(is.integer(0, 2 ** 31 - 1)),
  peer_port: maybe(is.port),
  hold_time: maybe(holdTime),
  router_id: maybe(is.parsedBy('an IPv4 address', (text) => (familyOf(text) === 'ipv4' ? text : undefined))),
  multihop: maybe(is.boolean),
});

const config = is.record({
  controller: maybe(placement),
  speaker: maybe(placement),
  address_pools: maybe(is.mapOf(is.objectName, is.record(pool))),
  layer2: maybe(is.listOf(is.objectName)),
  layer3: maybe(
    is.record({
      defaults: maybe(is.record({ peer_port: maybe(is.port), hold_time: maybe(holdTime) })),
      communities: maybe(is.mapOf(alias, community)),
      metallb_peers: maybe(is.mapOf(is.objectName, namedPeer)),
    }),
  ),
});

const selector = is.record({
  'match-labels': maybe(is.mapOf(is.word, is.lineOrEmpty)),
  'match-expressions': maybe(
    is.listOf(
      is.record({
        key: is.word.schema,
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: maybe(is.listOf(is.lineOrEmpty)),
      }),
    ),
  ),
});

const OF_CONTROL_PLANES = { key: 'node-role.kubernetes.io/control-plane', operator: 'Exists', effect: 'NoSchedule' };

export const METALLB = {
  metallb_enabled: setting(is.boolean, false, 'MetalLB.'),
  metallb_version: optional(is.version, 'Its version, from 0.13.2.'),
  metallb_namespace: setting(namespace, 'metallb-system', 'Its namespace.'),
  metallb_config: setting(config, {}, 'Its pools, how they are announced, and where its pods run.', {
    secret: ['password'],
  }),
  metallb_log_level: setting(is.oneOf('all', 'debug', 'info', 'warn', 'error', 'none'), 'info', 'How much it logs.'),
  metallb_port: setting(is.port, 7472, 'For metrics, over HTTPS from 0.16.'),
  metallb_memberlist_port: setting(is.port, 7946, 'Where speakers reach each other.'),
  metallb_loadbalancer_class: optional(is.word, 'It serves only Services of this class.'),
  metallb_speaker_enabled: setting(is.boolean, true, 'Off when something else announces the addresses.'),
  keelson_metallb_ignore_exclude_lb: setting(
    is.boolean,
    true,
    'Announces from nodes labelled `exclude-from-external-load-balancers` too, as control planes are.',
  ),
  metallb_speaker_nodeselector: setting(is.nodeSelector, LINUX, 'Where speakers run.'),
  metallb_speaker_tolerations: setting(tolerations, [OF_CONTROL_PLANES], 'What they tolerate.'),
  metallb_controller_nodeselector: setting(is.nodeSelector, LINUX, 'Where the controller runs.'),
  metallb_controller_tolerations: setting(tolerations, [], 'What it tolerates.'),
  metallb_speaker_image_repo: setting(is.imageName, '{{ quay_image_repo }}/metallb/speaker', "The speaker's image."),
  metallb_controller_image_repo: setting(
    is.imageName,
    '{{ quay_image_repo }}/metallb/controller',
    "The controller's image.",
  ),
  metallb_image_tag: optional(is.imageTag, 'The tag of both.'),
  metallb_speaker_digest_checksum: optional(is.digest, "Pins the speaker's image."),
  metallb_controller_digest_checksum: optional(is.digest, "Pins the controller's image."),

  metallb_ip_range: setting(
    addresses,
    [],
    "The addresses of one pool, if `metallb_config` has none. Kubespray's form up to 2.21.",
  ),
  metallb_pool_name: setting(alias, 'loadbalanced', "That pool's name."),
  metallb_protocol: setting(protocol, 'layer2', 'How it is announced.'),
  metallb_auto_assign: setting(is.boolean, true, 'Whether Services get its addresses unasked.'),
  metallb_avoid_buggy_ips: setting(is.boolean, false, 'Skips its addresses that end in .0 and .255.'),
  metallb_additional_address_pools: setting(
    is.mapOf(alias, is.record({ ...pool, protocol: protocol.schema })),
    {},
    'More pools in that form.',
  ),
  metallb_peers: setting(
    is.listOf(is.record({ ...peer, node_selectors: maybe(is.listOf(selector)) })),
    [],
    'BGP peers in that form.',
    { secret: ['password'] },
  ),
};
