import type { Case } from '../rendered.ts';

const TOLERATIONS = [{ key: 'dedicated', operator: 'Equal', value: 'infra', effect: 'NoSchedule' }];

export const CASES: Case[] = [
  { title: 'NodeLocal DNSCache', vars: { enable_nodelocaldns: true } },
  {
    title: 'NodeLocal DNSCache with its secondary, zones and placement',
    vars: {
      enable_nodelocaldns: true,
      enable_nodelocaldns_secondary: true,
      nodelocaldns_ip: '169.254.20.10',
      nodelocaldns_prometheus_port: 9300,
      nodelocaldns_bind_metrics_host_ip: true,
      nodelocaldns_external_zones: [{ zones: ['corp.example'], nameservers: ['192.0.2.53'] }],
      nodelocaldns_additional_configs: 'log\n',
      nodelocaldns_ds_nodeselector: 'pool: general',
      keelson_nodelocaldns_extra_tolerations: TOLERATIONS,
      dns_etchosts: '192.0.2.9 registry.corp.example\n',
    },
  },
  { title: 'the DNS autoscaler', vars: { enable_dns_autoscaler: true } },
  {
    title: 'two CoreDNS, each with an autoscaler that is placed',
    vars: {
      dns_mode: 'coredns_dual',
      enable_dns_autoscaler: true,
      dns_nodes_per_replica: 4,
      dns_autoscaler_extra_tolerations: TOLERATIONS,
      dns_autoscaler_deployment_nodeselector: 'pool: infra',
      dns_autoscaler_affinity: {
        nodeAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 1, preference: { matchExpressions: [{ key: 'zone', operator: 'Exists' }] } },
          ],
        },
      },
    },
  },
];
