import type { Case } from '../rendered.ts';

const LOCAL_PATH = { local_path_provisioner_enabled: true, local_path_provisioner_version: '0.0.32' };
const ARGO_CD = { argocd_enabled: true, argocd_version: '2.14.21' };

export const CASES: Case[] = [
  { title: 'local-path', vars: LOCAL_PATH },
  {
    title: 'local-path with its own class and namespace',
    vars: {
      ...LOCAL_PATH,
      local_path_provisioner_namespace: 'storage',
      local_path_provisioner_storage_class: 'kept',
      local_path_provisioner_reclaim_policy: 'Retain',
      local_path_provisioner_is_default_storageclass: 'false',
      local_path_provisioner_claim_root: '/srv/volumes',
      local_path_provisioner_debug: true,
      local_path_provisioner_resources: { limits: { cpu: 0.5, memory: '128Mi' } },
    },
  },
  { title: 'local-volume', vars: { local_volume_provisioner_enabled: true } },
  {
    title: 'local-volume with two classes',
    vars: {
      local_volume_provisioner_enabled: true,
      local_volume_provisioner_namespace: 'disks',
      local_volume_provisioner_nodelabels: ['topology.kubernetes.io/zone'],
      local_volume_provisioner_use_node_name_only: true,
      local_volume_provisioner_tolerations: [{ operator: 'Exists' }],
      local_volume_provisioner_storage_classes: {
        slow: { host_dir: '/mnt/slow', mount_dir: '/mnt/slow', reclaim_policy: 'Retain' },
        'fast.example.com': {
          host_dir: '/mnt/fast',
          volume_mode: 'Block',
          block_cleaner_command: ['/scripts/shred.sh', 2],
        },
      },
    },
  },
  { title: 'the registry', vars: { registry_enabled: true } },
  {
    title: 'the registry with a volume, logins, TLS and an Ingress',
    vars: {
      registry_enabled: true,
      registry_namespace: 'images',
      registry_port: 5443,
      registry_storage_class: 'shared',
      registry_storage_access_mode: 'ReadWriteMany',
      registry_replica_count: 2,
      registry_htpasswd: 'ci:$2a$05$CCCCCCCCCCCCCCCCCCCCC.crbyEJ0XFaJ9sONRyOTHdI7c4ZT.ndu\n',
      registry_tls_secret: 'registry-tls',
      registry_service_type: 'NodePort',
      registry_service_nodeport: 30500,
      registry_service_annotations: { 'example.com/weight': 3 },
      registry_ingress_host: 'images.example.com',
      registry_ingress_tls_secret: 'images-tls',
      registry_ingress_annotations: { 'nginx.ingress.kubernetes.io/proxy-body-size': '0' },
    },
  },
  { title: 'the dashboard', vars: { dashboard_enabled: true } },
  {
    title: 'the dashboard with its own certificate and namespace',
    vars: {
      dashboard_enabled: true,
      dashboard_namespace: 'console',
      dashboard_replicas: 2,
      dashboard_use_custom_certs: true,
      dashboard_certs_secret_name: 'console-tls',
      dashboard_skip_login: true,
      dashboard_master_toleration: false,
    },
  },
  {
    title: 'Argo CD with a password, in another namespace',
    vars: { ...ARGO_CD, argocd_namespace: 'gitops', argocd_admin_password: 'correct horse' },
  },
];
