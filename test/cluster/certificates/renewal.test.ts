import { describe, expect, test } from 'vitest';
import { KUBELET_CLIENT, kindOf, nearestExpiry, type HostCertificate } from '../../../cluster/certificates/expiry.ts';
import { planRenewal } from '../../../cluster/certificates/renewal.ts';
import { Findings } from '../../../cluster/planner/findings.ts';
import { limited } from '../facts.ts';
import { aSpec } from '../specs.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const [CA, SERVER, ADMIN] = ['pki/ca.crt', 'pki/apiserver.crt', 'admin.conf'].map((name) => `/etc/kubernetes/${name}`);
const inDays = (days: number) => new Date(NOW + days * 86_400_000).toISOString();

function certificate(path: string, left: number, life = 365): HostCertificate {
  const dates = { starts: inDays(left - life), expires: inDays(left) };
  return { path, kind: kindOf(path), subject: '', issuer: '', serial: '1', ...dates };
}

/** Every host is sound, but for the certificates given. */
function plan(
  given: Record<string, HostCertificate[]>,
  { spec = aSpec({ cluster: { certificates: { renewWithinDays: 45 } } }), force = false, owed = [] as string[] } = {},
) {
  const holders = spec.hosts.map((host) => {
    const own = given[host.name] ?? [];
    const usual = [KUBELET_CLIENT, CA, ...(host.roles.controlPlane ? [SERVER, ADMIN] : [])]
      .filter((path) => !own.some((one) => one.path === path))
      .map((path) => certificate(path, path === CA ? 3000 : 300));
    return { host, certificates: [...usual, ...own], owed: host.name === 'node2' ? owed : [] };
  });
  const findings = new Findings();
  return { ...planRenewal(spec.cluster, holders, { now: NOW, force }, findings), findings };
}

describe('a control plane', () => {
  test('is due with under 45 days left on any certificate or kubeconfig', () => {
    const { work, changes } = plan({ node1: [certificate(SERVER, 45.1)], node3: [certificate(ADMIN, 44.9)] });
    expect(work).toEqual({ core: ['node3'], lapsed: [], kubelets: [] });
    expect(changes[0]?.reason).toBe('admin.conf ends at 2030-02-14T21:36:00.000Z');
  });

  test('goes first if it has lapsed', () => {
    const { work } = plan({ node1: [certificate(SERVER, 3)], node3: [certificate(SERVER, -1)] });
    expect(work).toMatchObject({ core: ['node3', 'node1'], lapsed: ['node3'] });
  });

  test('is renewed by force, within --limit, and its kubelet is not', () => {
    const { work } = plan({}, { force: true, spec: limited(aSpec(), 'node2', 'node4') });
    expect(work).toEqual({ core: ['node2'], lapsed: [], kubelets: [] });
  });

  test('finishes a renewal that was cut short before its restart', () => {
    const { work } = plan({}, { owed: ['certificates', 'kubelet-certificate'] });
    expect(work).toEqual({ core: ['node2'], lapsed: [], kubelets: ['node2'] });
  });

  test("is not due for a stranger's file, or for the kubelet's self-signed certificate", () => {
    const idle = ['/etc/kubernetes/pki/oidc.crt', '/var/lib/kubelet/pki/kubelet.crt'].map((one) =>
      certificate(one, -9),
    );
    expect(plan({ node1: idle }).changes).toEqual([]);
    expect(nearestExpiry([...idle, certificate(CA, 900), certificate(ADMIN, 5)])?.path).toBe(ADMIN);
  });
});

test.each([
  [40, 365, []],
  [36, 365, ['node4']],
  [0.5, 1, []],
  [-1, 365, ['node4']],
])('a kubelet with %d of %d days left is renewed only if it is behind with that itself', (left, life, kubelets) => {
  expect(plan({ node4: [certificate(KUBELET_CLIENT, left, life)] }).work.kubelets).toEqual(kubelets);
});

test('a CA gets a warning in its last year, and a refusal after it', () => {
  expect(plan({ node1: [certificate(CA, 200)] }).findings.warnings[0]?.remedy).toMatch(/rotate-ca/);
  expect(plan({ node1: [certificate(CA, -1)] }).findings.refusals[0]?.message).toMatch(/ca.crt ended at 2029-12-31/);
});
