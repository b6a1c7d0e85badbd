import { expect, test } from 'vitest';
import { chooseSteps } from '../../../activities/output/read.ts';
import { presentable, Transcript } from '../../../activities/output/transcript.ts';
import { Remote } from '../../../activities/remote.ts';
import { Secrets } from '../../../activities/secrets.ts';
import type { Shells } from '../../../activities/ssh/shell.ts';
import { sh } from '../../../cluster/shell.ts';
import { aHost } from '../../cluster/specs.ts';

const secrets = new Secrets({ inventory: 'hosts.ini' });
secrets.include(['hunter2!']);
const hide = (text: string) => secrets.hide(text);
const STEP = { time: '2026-01-01T00:00:00Z', workflowId: 'prod', runId: 'one', step: 'drain', attempt: 1 };

test.each([
  ['logging in with hunter2!', 'hunter2!'],
  ['kubeadm join --token abcdef.0123456789abcdef', '0123456789abcdef'],
  [`[upload-certs] Using certificate key:\n${'ab'.repeat(32)}`, 'abab'],
  ['    client-key-data: LS0tLS1CRUdJTg==', 'LS0t'],
  ['{"password": "two words"}', 'words'],
  ['DB_SECRET=swordfish', 'swordfish'],
  ['Authorization: Bearer swordfish', 'swordfish'],
  ['got eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln', 'eyJzdWIi'],
  [`${'MIIEvQ+z'.repeat(8)}\n-----END RSA-----`, 'MIIE'],
])('%j is shown without its secret', (output, secret) => {
  expect(presentable(output, hide)).not.toContain(secret);
});

test('ordinary output is left as it is', () => {
  const output = `[bootstrap-token] Configured RBAC rules\nevicting pod default/web\nsha256:${'ab'.repeat(32)}`;
  expect(presentable(`${output}\n`, hide)).toBe(output);
});

test("a step keeps its commands' errors and not their answers, under the name of the host that it is about", async () => {
  const written: string[] = [];
  const shells: Shells = {
    async exec(_login, _script, options) {
      if (options?.stdin) written.push(String(options.stdin));
      return { code: 0, stdout: 'a key', stderr: 'a warning about hunter2!' };
    },
    close: async () => {},
  };
  const transcript = new Transcript();
  transcript.subject = 'node4';
  const host = new Remote(
    aHost(),
    { shells, transcript, signal: new AbortController().signal },
    { epoch: 1, runId: 'one' },
  );
  await host.change('try', sh`true`);
  await host.change('try', sh`true`);
  await transcript.keep(STEP, hide);
  expect(chooseSteps(written, { host: 'node4' })[0]).toEqual([
    {
      ...STEP,
      host: 'node4',
      ranOn: host.name,
      commands: [{ what: 'try', code: 0, output: 'a warning about (hidden)' }],
    },
  ]);
});

test('the latest operation is shown, past a torn line, and a long log loses its oldest steps', () => {
  const line = (day: number, more: object) =>
    JSON.stringify({ ...STEP, time: `2026-01-0${day}`, host: 'node4', ranOn: 'node1', commands: [], ...more });
  const logs = [
    [line(1, { step: 'run kubeadm', error: 'x'.repeat(600_000) }), '{"time": "20', line(3, { runId: 'two' })].join(
      '\n',
    ),
    [line(2, { runId: 'two', step: 'download' }), line(4, { runId: 'three', host: 'node5' })].join('\n'),
  ];
  const steps = (query: object) => chooseSteps(logs, { host: 'node4', ...query })[0].map(({ step }) => step);
  expect(steps({})).toEqual(['download', 'drain']);
  expect(steps({ step: 'DRAIN' })).toEqual(['drain']);
  expect(chooseSteps(logs, { host: 'node4', all: true })).toEqual([[expect.anything(), expect.anything()], true]);
});
