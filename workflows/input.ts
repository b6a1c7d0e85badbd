import { workflowInfo } from '@temporalio/workflow';
import type { InventoryRequest } from '../cluster/request.ts';
import type * as workflows from './index.ts';
import { refuse } from './operation/index.ts';

const REQUEST = ['inventory', 'vars', 'defaults', 'vaultPasswords', 'limit', 'directory'] as const;
const OPERATION = ['autoApprove', 'by', 'scheduled'];
const STORE = ['store', 'recipients', 'keep', 'keepDays'];

type StartedByUsers = Exclude<keyof typeof workflows, 'workOnSlice'>;

const OWN_OPTIONS: Record<StartedByUsers, string[]> = {
  adoptCluster: [],
  applyCluster: [],
  backupCluster: STORE,
  exportKubeconfig: ['recipient'],
  inspectCertificates: ['withinDays'],
  inspectCluster: ['view', 'host', 'step', 'all'],
  inspectFleet: [],
  installCluster: [],
  listBackups: STORE,
  planCluster: [],
  removeNodes: ['hosts'],
  renewCertificates: ['force', 'retrySeconds'],
  reportDrift: [],
  resetCluster: [],
  restoreCluster: ['backup', 'store', 'identity'],
  rotateCa: [],
  scaleCluster: [],
  scheduleBackups: [...STORE, 'calendar'],
  scheduleDriftReports: ['calendar'],
  scheduleRenewal: ['calendar', 'off'],
  unlockCluster: ['force'],
  upgradeCluster: ['to'],
  upgradeFleet: ['to'],
};

/** Options that nothing else checks, and that would count as left out: `"off": "true"` would turn a schedule on. */
const KINDS = {
  boolean: { fields: ['autoApprove', 'scheduled', 'force', 'off', 'all'], expected: 'true or false, without quotes' },
  number: { fields: ['withinDays', 'retrySeconds'], expected: 'a number, without quotes' },
  string: { fields: ['by', 'to', 'view', 'step', 'recipient'], expected: 'text, in quotes' },
};

function refuseWrongKinds(input: object): void {
  for (const [kind, { fields, expected }] of Object.entries(KINDS)) {
    for (const [field, value] of Object.entries(input)) {
      if (fields.includes(field) && value !== null && typeof value !== kind) {
        refuse(`In the input, ${field} must be ${expected}.`);
      }
    }
  }
}

/** People type inputs by hand. A misspelt `limit`, or `hosts` on a reset, must not turn one host into all of them. */
function refuseUnknownFields(input: object): void {
  const type = workflowInfo().workflowType as StartedByUsers;
  const fromFleet = workflowInfo().parent ? ['mandate', 'commits'] : [];
  const known = [...REQUEST, ...OPERATION, ...OWN_OPTIONS[type], ...fromFleet];
  const unknown = Object.keys(input).find((field) => !known.includes(field));
  if (unknown !== undefined) refuse(`${type} takes no "${unknown.slice(0, 50)}". It takes: ${known.join(', ')}.`);
}

/** An operation's own options are not the inventory's concern. A field that is null counts as left out. */
export function requestOf(input: InventoryRequest | undefined): InventoryRequest {
  if (typeof input !== 'object' || input === null || Array.isArray(input))
    refuse('The input must be an object, such as {"inventory": "hosts.ini"}.');
  refuseUnknownFields(input);
  refuseWrongKinds(input);
  const fields = [...REQUEST, 'commits'] as const;
  return Object.fromEntries(fields.map((field) => [field, input[field] ?? undefined])) as unknown as InventoryRequest;
}
