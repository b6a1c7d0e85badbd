import type { Case } from '../rendered.ts';

const ON_CONTROL_PLANES = {
  key: 'node-role.kubernetes.io/control-plane',
  operator: 'Equal',
  value: '',
  effect: 'NoSchedule',
};

export const METALLB = { metallb_enabled: true, metallb_version: '0.13.9', kube_proxy_strict_arp: true };

export const LAYERS = {
  controller: { nodeselector: { edge: 'true' }, tolerations: [ON_CONTROL_PLANES] },
  speaker: { nodeselector: { edge: 'true' }, tolerations: [{ key: 'edge', operator: 'Exists' }] },
  address_pools: {
    lan: { ip_range: ['192.0.2.200-192.0.2.220', '2001:db8::/120'] },
    public: { ip_range: ['198.51.100.0/24'], avoid_buggy_ips: true },
    vpn: { ip_range: ['203.0.113.0/25'], auto_assign: false },
  },
  layer2: ['lan'],
  layer3: {
    defaults: { peer_port: 1179, hold_time: '2m' },
    communities: { 'vpn-only': '1234:1', NO_ADVERTISE: '65535:65282' },
    metallb_peers: {
      border: {
        peer_address: '192.0.2.1',
        peer_asn: 64512,
        my_asn: 4200000000,
        address_pool: ['public'],
        aggregation_length: 24,
        localpref: 200,
        password: 'between routers',
      },
      tunnel: {
        peer_address: '192.0.2.2',
        peer_asn: 64513,
        my_asn: 4200000000,
        address_pool: ['vpn'],
        communities: ['vpn-only', 'NO_ADVERTISE', '64512:7'],
        peer_port: 179,
        hold_time: '9s',
        router_id: '192.0.2.99',
        multihop: true,
      },
    },
  },
};

export const FLAT = {
  metallb_ip_range: ['198.51.100.0/24'],
  metallb_protocol: 'bgp',
  metallb_avoid_buggy_ips: true,
  metallb_additional_address_pools: {
    office: { ip_range: ['192.0.2.200-192.0.2.220'], protocol: 'layer2', auto_assign: false },
  },
  metallb_peers: [
    { peer_address: '192.0.2.1', peer_asn: 64512, my_asn: 64500 },
    {
      peer_address: '192.0.2.1',
      peer_asn: 64512,
      my_asn: 64501,
      source_address: '192.0.2.21',
      node_selectors: [
        { 'match-labels': { rack: 'a' }, 'match-expressions': [{ key: 'zone', operator: 'In', values: ['west'] }] },
      ],
    },
  ],
};

export const BEHIND_A_SERVICE = {
  ingress_nginx_enabled: true,
  ingress_nginx_namespace: 'edge',
  ingress_nginx_class: 'public',
  ingress_nginx_default: true,
  ingress_nginx_insecure_port: 8080,
  ingress_nginx_secure_port: 4443,
  ingress_nginx_metrics_port: 10255,
  ingress_nginx_service_type: 'NodePort',
  ingress_nginx_service_nodeport_http: 30080,
  ingress_nginx_service_nodeport_https: 30443,
  ingress_nginx_service_annotations: { 'example.org/weight': 5 },
  ingress_nginx_configmap: { 'use-gzip': true, 'map-hash-bucket-size': 128, 'http-snippet': 'a on;\nb off;\n' },
  ingress_nginx_configmap_tcp_services: { 53: 'kube-system/coredns:53', 9000: 'default/shop:8080::PROXY' },
  ingress_nginx_configmap_udp_services: { 53: 'kube-system/coredns:53' },
  ingress_nginx_extra_args: ['--enable-ssl-passthrough', '--default-ssl-certificate=default/star'],
  ingress_nginx_nodeselector: { edge: 'true' },
  ingress_nginx_tolerations: [ON_CONTROL_PLANES],
  ingress_nginx_webhook_enabled: true,
  ingress_nginx_webhook_job_ttl: 60,
};

const STANDARD_KINDS =
  'backendtlspolicies gatewayclasses gateways grpcroutes httproutes listenersets referencegrants tlsroutes vap_safeupgrades';

/** The release's bundle is these files, one after the other. */
export const GATEWAY_API = {
  gateway_api_enabled: true,
  gateway_api_version: '1.5.1',
  gateway_api_crds_download_url: STANDARD_KINDS.split(' ').map(
    (kind) =>
      `{{ keelson_github_raw_url | default('https://raw.githubusercontent.com') }}/kubernetes-sigs/gateway-api/v{{ gateway_api_version }}/config/crd/standard/gateway.networking.k8s.io_${kind}.yaml`,
  ),
};

export const CASES: Case[] = [
  { title: 'MetalLB in layer 2 and with BGP', vars: { ...METALLB, metallb_config: LAYERS } },
  {
    title: 'MetalLB from the older variables, in another namespace',
    vars: {
      ...METALLB,
      ...FLAT,
      metallb_namespace: 'balancer',
      metallb_port: 7473,
      metallb_memberlist_port: 7947,
      metallb_loadbalancer_class: 'example.org/metal',
    },
  },
  {
    title: 'MetalLB without speakers',
    vars: { ...METALLB, metallb_speaker_enabled: false, metallb_ip_range: ['198.51.100.0/24'] },
  },
  { title: 'ingress-nginx as it comes', vars: { ingress_nginx_enabled: true } },
  { title: 'ingress-nginx with its webhook and streams', vars: BEHIND_A_SERVICE },
  {
    title: "ingress-nginx 1.13.3 on the host's network",
    vars: {
      ingress_nginx_enabled: true,
      ingress_nginx_version: '1.13.3',
      ingress_nginx_namespace: 'kube-system',
      ingress_nginx_host_network: true,
      ingress_nginx_insecure_port: 8080,
      ingress_nginx_configmap_udp_services: { 5353: 'kube-system/coredns:53' },
      ingress_nginx_opentelemetry_enabled: true,
    },
  },
  { title: "Gateway API's standard channel", vars: GATEWAY_API },
];
