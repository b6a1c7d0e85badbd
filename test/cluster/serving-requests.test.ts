import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import type { ServingRequest } from '../../cluster/facts.ts';
import { approvable } from '../../cluster/serving-requests.ts';
import { nodeScopeOf } from './facts.ts';
import { aMachine, aSpec } from './specs.ts';

const SUBJECT = '/O=system:nodes/CN=system:node:node1';

function request(names: string, subject = SUBJECT): ServingRequest {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '/dev/null'];
  const args = ['req', '-new', ...key, '-subj', subject, ...(names ? ['-addext', `subjectAltName=${names}`] : [])];
  const pem = execFileSync('openssl', args, { encoding: 'utf8', stdio: 'pipe' });
  return { name: 'csr-1', node: 'node1', pem, usages: ['digital signature', 'server auth'] };
}

function approves(one: ServingRequest, approveKubeletServing = true): boolean {
  const scope = nodeScopeOf(aSpec({ cluster: { certificates: { approveKubeletServing } } }), 'node1');
  scope.host.addresses.push('fd00:0:0::11');
  return approvable(one, scope, aMachine({ hostname: 'node1.example.org' }));
}

const genuine = request('DNS:node1,DNS:node1.example.org,IP:10.0.0.11,IP:fd00::11');

test("a node's request for its own names is approved, if the inventory asks for that", () => {
  expect([approves(genuine), approves(genuine, false)]).toEqual([true, false]);
});

test.each<[string, () => ServingRequest]>([
  ["another node's address", () => request('DNS:node1,IP:10.0.0.12')],
  ["the API's name", () => request('DNS:node1,DNS:kubernetes.default')],
  ['a URI', () => request('DNS:node1,URI:spiffe://node1')],
  ['no name', () => request('')],
  ["another node's subject", () => request('DNS:node1', '/O=system:nodes/CN=system:node:node2')],
  ['a second group', () => request('DNS:node1', `/O=system:masters${SUBJECT}`)],
  ['another sender', () => ({ ...genuine, node: 'node2' })],
  ['use as a client', () => ({ ...genuine, usages: ['server auth', 'client auth'] })],
  ['two requests in one', () => ({ ...genuine, pem: genuine.pem + request('IP:10.0.0.12').pem })],
  ['text that is no request', () => ({ ...genuine, pem: genuine.pem.replace(/\nMI/, '\nAA') })],
])('a request with %s is not', (_name, make) => {
  expect(approves(make())).toBe(false);
});
