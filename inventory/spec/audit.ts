import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import { isObject, type Json, type JsonObject } from '../../cluster/json.ts';
import type { ComponentSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { combine, configFile, webhookKubeconfig } from './files.ts';

const core = (...resources: string[]): JsonObject[] => [{ group: '', resources }];
const omitStages = ['RequestReceived'];
const BUILT_IN = [
  ...['', 'apps', 'autoscaling', 'batch', 'policy'],
  ...[
    'admissionregistration',
    'apiextensions',
    'apiregistration',
    'authentication',
    'authorization',
    'certificates',
    'metrics',
    'networking',
    'rbac.authorization',
    'storage',
  ].map((group) => `${group}.k8s.io`),
].map((group) => ({ group }));

/** Logs what Kubespray's policy logs: no routine polling, no secret's content, and the bodies of other changes. */
const DEFAULT_RULES: JsonObject[] = [
  {
    level: 'None',
    users: ['system:kube-proxy'],
    verbs: ['watch'],
    resources: core('endpoints', 'services', 'services/status'),
  },
  { level: 'None', userGroups: ['system:nodes'], verbs: ['get'], resources: core('nodes', 'nodes/status') },
  {
    level: 'None',
    users: [
      'system:kube-controller-manager',
      'system:kube-scheduler',
      'system:serviceaccount:kube-system:endpoint-controller',
    ],
    verbs: ['get', 'update'],
    namespaces: ['kube-system'],
    resources: core('endpoints'),
  },
  {
    level: 'None',
    users: ['system:apiserver'],
    verbs: ['get'],
    resources: core('namespaces', 'namespaces/status', 'namespaces/finalize'),
  },
  {
    level: 'None',
    users: ['system:kube-controller-manager'],
    verbs: ['get', 'list'],
    resources: [{ group: 'metrics.k8s.io' }],
  },
  { level: 'None', nonResourceURLs: ['/healthz*', '/version', '/swagger*'] },
  { level: 'None', resources: core('events') },
  {
    level: 'Metadata',
    resources: [
      ...core('secrets', 'configmaps', 'serviceaccounts/token'),
      { group: 'authentication.k8s.io', resources: ['tokenreviews'] },
    ],
    omitStages,
  },
  { level: 'Request', verbs: ['get', 'list', 'watch'], resources: BUILT_IN, omitStages },
  { level: 'RequestResponse', resources: BUILT_IN, omitStages },
  { level: 'Metadata', omitStages },
];

function rulesOf(scope: Scope): Json {
  const given = scope.get('audit_policy_custom_rules');
  if (given === undefined) return DEFAULT_RULES;
  const document = typeof given === 'string' ? parseDocument(given, { version: '1.1' }) : undefined;
  const rules = (document ? document.errors.length === 0 && document.toJS() : given) as Json;
  const levels: Json[] = ['None', 'Metadata', 'Request', 'RequestResponse'];
  if (
    Array.isArray(rules) &&
    rules.length > 0 &&
    rules.every((rule) => isObject(rule) && levels.includes(rule.level ?? null))
  ) {
    return rules;
  }
  const remedy = `Make it a YAML list of rules, each with a level: ${levels.join(', ')}.`;
  scope.refuse('audit_policy_custom_rules', 'audit_policy_custom_rules is not a list of audit rules.', remedy);
  return DEFAULT_RULES;
}

function logOf(scope: Scope): Partial<ComponentSettings> {
  const path = scope.get('audit_log_path');
  const flags = {
    'audit-log-path': path,
    'audit-log-maxage': `${scope.get('audit_log_maxage')}`,
    'audit-log-maxbackup': `${scope.get('audit_log_maxbackups')}`,
    'audit-log-maxsize': `${scope.get('audit_log_maxsize')}`,
  };
  if (path === '-') return { flags };
  const mountPath = scope.get('audit_log_mountpath') ?? posix.dirname(path);
  const hostPath = scope.get('audit_log_hostpath');
  return {
    flags,
    volumes: [{ name: 'audit-logs', hostPath, mountPath, readOnly: false, pathType: 'DirectoryOrCreate' }],
  };
}

function webhookOf(scope: Scope): ComponentSettings {
  scope.needs('kubernetes_audit_webhook', 'audit_webhook_server_url');
  const mode = scope.get('audit_webhook_mode');
  const server = {
    server: scope.get('audit_webhook_server_url') ?? '',
    ...scope.get('audit_webhook_server_extra_args'),
  };
  return combine(
    configFile('audit-webhook-config-file', scope.get('audit_webhook_config_file'), webhookKubeconfig(server)),
    { flags: { 'audit-webhook-mode': mode } },
    mode === 'batch' && {
      flags: {
        'audit-webhook-batch-max-size': `${scope.get('audit_webhook_batch_max_size')}`,
        'audit-webhook-batch-max-wait': scope.get('audit_webhook_batch_max_wait'),
      },
    },
  );
}

export function auditOf(scope: Scope): ComponentSettings | undefined {
  const [toLog, toWebhook] = [scope.get('kubernetes_audit'), scope.get('kubernetes_audit_webhook')];
  if (!toLog && !toWebhook) return undefined;
  const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: rulesOf(scope) };
  return combine(
    configFile('audit-policy-file', scope.get('audit_policy_file'), policy),
    toLog && logOf(scope),
    toWebhook && webhookOf(scope),
  );
}
