import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { hostname, machine, release, totalmem } from 'node:os';
import { expect, test } from 'vitest';
import { factsScript } from '../../../activities/host/facts-script.ts';
import { parseFacts } from '../../../activities/host/observe.ts';
import { aCluster, aHost } from '../../cluster/specs.ts';

const output = (sections: Record<string, string>) =>
  Object.entries(sections)
    .map(([name, text]) => `\0${name}\0${text}`)
    .join('');

test.runIf(process.platform === 'linux')('the script, which only reads, describes the machine that runs it', () => {
  const asked = Date.now() / 1000;
  const input = factsScript(aCluster(), aHost()).source;
  const text = execFileSync('bash', ['-euo', 'pipefail'], { input, encoding: 'utf8' });
  const facts = parseFacts(text, asked, Date.now() / 1000);
  expect(facts.machine).toMatchObject({ hostname: hostname(), kernel: release(), architecture: machine() });
  expect(facts.machine.memoryMb).toBe(Math.floor(totalmem() / 2 ** 20));
  expect(readFileSync('/etc/os-release', 'utf8')).toMatch(new RegExp(`^ID="?${facts.machine.os.id}"?$`, 'm'));
  expect(facts.sysctls['net.ipv4.ip_forward']?.value).toMatch(/^[01]$/);
  expect(facts.clockAhead.every(Number.isFinite)).toBe(true);
  expect(facts.missingTools).not.toContain('sed');
});

test('a host is blank, foreign, joining or a member', () => {
  const stateOf = (sections: Record<string, string>) => parseFacts(output(sections), 0, 0).state;
  const traces = '/etc/kubernetes/kubelet.conf\n';
  expect(stateOf({ traces: '' })).toBe('blank');
  expect(stateOf({ traces })).toBe('foreign');
  expect(stateOf({ traces, record: '{"state": "initialising"}' })).toBe('joining');
  expect(stateOf({ traces, record: '{"state": "member"}' })).toBe('member');
});

test("a member's files, programs, ports, units and lease", () => {
  const sections = {
    clock: '105.5\n',
    addresses: '2: eth0    inet 10.0.0.11/24 brd 10.0.0.255 scope global\n3: tun0    inet 10.8.0.2 peer 10.8.0.1/32\n',
    ports: 'State Recv-Q Send-Q Local Peer\nLISTEN 0 4096 127.0.0.53%lo:53 0.0.0.0:*\nLISTEN 0 128 [::]:22 [::]:*\n',
    units: 'Id=containerd.service\nActiveState=active\n\nId=kubelet.service\nActiveState=activating\n',
    lease: '7 run-1\n{"workflowId":"upgrade"}\n',
    'program runc': '1.1.15\n10 1700\n',
    'signature runc': '11 1800\n',
    'program kubelet': '1.33.4\n20 1700\n',
    'signature kubelet': '20 1700\n',
    'applied tools/etc/a b': 'ours',
    'live /etc/a b': 'edited',
    'applied tools/etc/gone': 'ours',
    access: '644 root:0 adm:4 /etc/a b\n',
    'manifest etcd': '{ not: [yaml',
    server: '    server: https://[::1]:6443\n',
  };
  expect(parseFacts(output(sections), 100, 101)).toMatchObject({
    clockAhead: [4.5, 5.5],
    machine: { addresses: [{ address: '10.0.0.11', prefix: 24 }, { address: '10.8.0.2' }] },
    listeningPorts: [53, 22],
    activeUnits: ['containerd'],
    lease: { epoch: 7, holder: { workflowId: 'upgrade' } },
    programs: { runc: { version: '1.1.15', replaced: true }, kubelet: { version: '1.33.4', replaced: false } },
    files: {
      tools: {
        '/etc/a b': { applied: 'ours', live: { content: 'edited', mode: '644', owner: 'root:0', group: 'adm:4' } },
        '/etc/gone': { applied: 'ours', live: undefined },
      },
    },
    manifests: { etcd: {} },
    kubeletEndpoint: '[::1]:6443',
  });
});
