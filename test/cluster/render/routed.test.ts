import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { routedFiles, type RoutedNode } from '../../../cluster/render/routed.ts';
import { aCluster } from '../specs.ts';
import { contentOf, DUAL_STACK, expectGolden } from './golden.ts';

const node = (n: number): RoutedNode => ({ addresses: [`10.0.0.1${n}`], podRanges: [`10.233.${64 + n}.0/24`] });
const dual = (n: number): RoutedNode => ({
  addresses: [...node(n).addresses, `fd00::1${n}`],
  podRanges: [...node(n).podRanges, `FD85:ee78:d8a6:8607:0:0:1:0${n}00/120`],
});

it('renders a dual-stack node', async () => {
  await expectGolden('routed', routedFiles(aCluster({ network: DUAL_STACK }), dual(1), [dual(2), dual(3)]));
});

it("does not depend on the peers' order, or on one that has no range yet", () => {
  expect(routedFiles(aCluster(), node(1), [node(3), { ...node(4), podRanges: [] }, node(2)])).toEqual(
    routedFiles(aCluster(), node(1), [node(2), node(3)]),
  );
});

it('refuses nodes that it cannot route', () => {
  const cluster = aCluster({ network: DUAL_STACK });
  expect(() => routedFiles(cluster, dual(1), [{ ...dual(2), addresses: ['10.0.0.12'] }])).toThrow('no address of that');
  expect(() => routedFiles(cluster, node(1), [{ ...node(2), podRanges: ['$(id)'] }])).toThrow('is not a range');
  expect(() => routedFiles(cluster, { ...node(1), podRanges: [] }, [])).toThrow('no pod range yet');
  expect(() => routedFiles(aCluster(), dual(1), [])).toThrow('no pod subnet');
});

describe('the script', () => {
  // The host has routes to node2 and to a node that is gone, and cannot reach node4.
  const STAND_INS = `
    PATH=/nonexistent
    ip() {
      case $* in
        '-o -4 route show proto 107') printf '%s via 10.0.0.12 dev eth0\\n' 10.233.66.0/24 10.233.99.0/24 ;;
        *show*) ;;
        *10.0.0.14*) return 2 ;;
        *) echo "$*" ;;
      esac
    }
    iptables() { [[ $* != *-D* ]]; }
    iptables-restore() { while read -r _; do :; done; }`;

  function run(peers: RoutedNode[], ...args: string[]) {
    const script = contentOf(routedFiles(aCluster(), node(1), peers), 'keelson-routes');
    const result = spawnSync('bash', ['-c', `${STAND_INS}\n${script}`, 'routes', ...args], { encoding: 'utf8' });
    return { status: result.status, changes: result.stdout.trim().split('\n'), stderr: result.stderr };
  }

  it('deletes only stale routes', () => {
    expect(run([node(2), node(3)])).toEqual({
      status: 0,
      stderr: '',
      changes: [
        '-4 route replace 10.233.66.0/24 via 10.0.0.12 proto 107',
        '-4 route replace 10.233.67.0/24 via 10.0.0.13 proto 107',
        '-4 route del 10.233.99.0/24 proto 107',
      ],
    });
  });

  it('fails for a peer on another segment, after routing the rest', () => {
    const { status, stderr, changes } = run([node(4), node(5)]);
    expect(status).toBe(1);
    expect(stderr).toContain('No route to 10.233.68.0/24 through 10.0.0.14');
    expect(changes).toContain('-4 route replace 10.233.69.0/24 via 10.0.0.15 proto 107');
  });

  it('deletes every route on the way down', () => {
    expect(run([node(2)], 'down')).toMatchObject({
      status: 0,
      changes: ['-4 route del 10.233.66.0/24 proto 107', '-4 route del 10.233.99.0/24 proto 107'],
    });
  });
});
