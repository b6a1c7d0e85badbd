import { Context } from '@temporalio/activity';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type Claim, slackProof, statement } from '../../../activities/approval/proof.ts';
import { sign } from '../../../activities/approval/ssh-signature.ts';
import { withNews } from '../../../cli/operation/news.ts';
import { newsQuery } from '../../../workflows/operation/messages.ts';
import { type Bench, failing, gate, planOf, startBench } from './bench.ts';

let bench: Bench;
beforeAll(async () => void (bench = await startBench()));
afterAll(() => bench.stop());

const auto = { autoApprove: true, by: 'ops' };

describe('steps', () => {
  it('run in order, at the cost of one local activity and no timer', async () => {
    const run = await bench.start(auto);
    expect(await run.handle.result()).toEqual({ approvals: [{ approvedBy: ['ops'], waited: false }], skipped: [] });
    expect(run.done).toEqual(['drain w1', 'upgrade w1', 'uncordon w1']);
    expect(await run.status()).toMatchObject({ state: 'done', hosts: { w1: { step: 'uncordon', state: 'done' } } });
    const events = (await run.handle.fetchHistory()).events ?? [];
    expect(events.filter((event) => event.markerRecordedEventAttributes)).toHaveLength(1);
    expect(events.filter((event) => event.activityTaskScheduledEventAttributes)).toHaveLength(3);
    expect(events.filter((event) => event.timerStartedEventAttributes)).toEqual([]);
  });

  it('park many hosts at once, each with its own answer', async () => {
    const work = {
      'drain w1': failing('NeedsPerson', 'A budget blocks it.', 1),
      'drain w2': failing('Error', 'No route.'),
      'upgrade w3': failing('Error', 'Disk full.', 1),
    };
    const run = await bench.start({ ...auto, hosts: ['w1', 'w2', 'w3'], options: { skippable: true } }, { work });
    const { state, waits } = await run.until(({ waits }) => waits.length === 3);
    expect(state).toBe('needs-person');
    const first = waits.find(({ host }) => host === 'w1');
    expect(first).toMatchObject({ step: 'drain', reason: 'A budget blocks it.', canSkip: true });
    expect(await run.ask('skip', { host: 'w3' })).toMatch(/^No: "upgrade" on w3 cannot be skipped/);
    expect(await run.ask('skip', { hots: 'w2' })).toMatch(/^No: "hots" is not a known field/);
    expect(await run.ask('resume', { wait: first?.id })).toBe('Resumed "drain" on w1.');
    expect(await run.ask('resume', { wait: first?.id })).toBe('No: That question is no longer open.');
    await run.handle.signal('skip', { host: 'w2' });
    await run.handle.signal('resume');
    expect((await run.handle.result()).skipped).toEqual(['w2']);
    expect(run.done.filter((name) => name.startsWith('upgrade')).sort()).toEqual(['upgrade w1', 'upgrade w3']);
    await run.replay();
  });

  it('are told to a follower once each, who can put the whole status together', async () => {
    const work = { 'drain w2': failing('NeedsPerson', 'A budget blocks it.', 1) };
    const run = await bench.start({ ...auto, hosts: ['w1', 'w2'] }, { work });
    await run.until(
      ({ waits, hosts }) => waits.length > 0 && hosts.w1?.step === 'uncordon' && hosts.w1.state === 'done',
    );
    const first = await run.handle.query(newsQuery, {});
    await run.ask('resume');
    await run.handle.result();
    const second = await run.handle.query(newsQuery, first.heard);
    expect([second.plan, Object.keys(second.hosts), second.events[0]!.step]).toEqual([undefined, ['w2'], 'resume']);
    // A query that comes during a local activity makes the next events' times differ in a replay.
    const untimed = (news: object) => JSON.parse(JSON.stringify(news, (key, value) => (key === 'time' ? 0 : value)));
    const { heard, ...whole } = untimed(withNews(first, second));
    expect(whole).toEqual(untimed(await run.status()));
    const ofAnotherRun = { ...first, heard: { ...first.heard!, runId: 'earlier' } };
    const anew = withNews(ofAnotherRun, await run.handle.query(newsQuery, ofAnotherRun.heard));
    expect(untimed(anew)).toEqual({ ...whole, heard });
  });

  it('pass a refusal on', async () => {
    const run = await bench.start(auto, { work: { 'drain w1': failing('Refused', 'Quorum would be lost.') } });
    const problems = [{ severity: 'error', message: 'Quorum would be lost.' }];
    expect(await run.failure()).toMatchObject({ type: 'Refused', details: [problems] });
    expect(await run.status()).toMatchObject({ state: 'refused', problems });
  });

  it('let other hosts finish their step and clean up when one failure ends the runbook', async () => {
    const slow = gate();
    const work = { 'drain w1': failing('Error', 'No route.'), 'drain w2': slow.pass };
    const run = await bench.start({ ...auto, hosts: ['w1', 'w2'], options: { park: false } }, { work });
    await run.until(({ hosts }) => hosts.w1?.step === 'uncordon' && hosts.w1.state === 'done');
    slow.open();
    expect(await run.failure()).toMatchObject({ type: 'Failed', message: 'No route.' });
    expect(run.done).toEqual(['uncordon w1', 'drain w2', 'uncordon w2']);
  });

  it('end a timed wait on resume', async () => {
    const run = await bench.start({ ...auto, seconds: 3600 });
    await run.until(({ hosts }) => hosts.w1?.step === 'settle');
    expect(await run.ask('resume', { host: 'w9' })).toBe('No: Nothing waits on w9.');
    await run.handle.signal('resume');
    await run.handle.result();
    expect(run.done).toContain('upgrade w1');
  });
});

describe('pause', () => {
  it.each([false, true])('holds only once running steps have finished (nested: %s)', async (nested) => {
    const drain = gate();
    const run = await bench.start({ ...auto, nested }, { work: { 'drain w1': drain.pass } });
    await drain.reached;
    await run.handle.signal('pause');
    expect(await run.status()).toMatchObject({ state: 'running', pausing: true });
    drain.open();
    expect((await run.until('paused')).pausing).toBeUndefined();
    expect(run.done).toEqual(['drain w1']);
    await run.handle.signal('resume');
    await run.handle.result();
    expect(run.done).toHaveLength(3);
  });

  it('is lifted without answering a question', async () => {
    const run = await bench.start({ ...auto, confirm: true });
    await run.until('needs-person');
    await run.ask('pause');
    expect(await run.ask('resume')).toBe('The pause is lifted. Still waiting for an answer: "confirm" on w1.');
    expect(await run.ask('resume', { wait: 0 })).toBe('No: The operation is not paused.');
    await run.ask('resume');
    await run.handle.result();
  });
});

describe('cancel', () => {
  it.each(['signal', 'request'])('by %s finishes the step, cleans up, and ends as cancelled', async (how) => {
    const drain = gate();
    const run = await bench.start(auto, { work: { 'drain w1': drain.pass } });
    await drain.reached;
    await (how === 'signal' ? run.handle.signal('cancel') : run.handle.cancel());
    await run.until('cancelling');
    expect(await run.ask('pause')).toMatch(/^No: The operation was already cancelled/);
    drain.open();
    await run.failure();
    expect(run.done).toEqual(['drain w1', 'uncordon w1']);
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
    expect((await run.status()).state).toBe('cancelled');
    await run.replay();
  });

  it('interrupts a step that allows it, and reports a clean-up that fails', async () => {
    const started = gate();
    async function drain() {
      void started.pass();
      for (;;)
        await Context.current()
          .sleep(20)
          .then(() => Context.current().heartbeat());
    }
    const work = { 'drain w1': drain, 'uncordon w1': failing('Error', 'Still cordoned.') };
    const run = await bench.start({ ...auto, options: { interruptible: true } }, { work });
    await started.reached;
    await run.ask('cancel', { by: 'ops' });
    await run.failure();
    expect(await run.status()).toMatchObject({ state: 'cancelled', error: 'Still cordoned.', waits: [] });
  });

  it.each([
    ['approval', {}, 'awaiting-approval', []],
    ['a person', { ...auto, confirm: true }, 'needs-person', ['drain w1', 'uncordon w1']],
  ] as const)('ends a wait for %s', async (_what, input, state, done) => {
    const run = await bench.start(input);
    await run.until(state);
    await run.handle.cancel();
    await run.failure();
    expect((await run.status()).state).toBe('cancelled');
    expect(run.done).toEqual(done);
  });
});

describe('approval', () => {
  it('is bound to the hash, and asked for again when the plan changes', async () => {
    const run = await bench.start({ plans: ['aaa', 'aaa', 'bbb'].map(planOf), hosts: [] });
    await run.until('awaiting-approval');
    for (const wrong of [{ planHash: 'zzz', by: 'ops' }, 'yes', { planHash: 7 }, null]) {
      await run.handle.signal('approve', wrong);
    }
    const { events } = await run.status();
    expect(events.filter(({ detail }) => detail?.startsWith('Ignored'))).toHaveLength(4);
    expect(await run.ask('approve', { planHash: 'aaa', by: 'ops' })).toBe('Approved by ops.');
    await run.until(({ plan }) => plan?.hash === 'bbb');
    expect(await run.ask('approve', { planHash: 'aaa', by: 'ops' })).toMatch(/^No: Plan aaa is not the current/);
    await run.handle.signal('approve', { planHash: 'bbb', by: 'dba' });
    expect((await run.handle.result()).approvals).toEqual([
      { approvedBy: ['ops'], waited: true },
      { approvedBy: ['ops'], waited: false },
      { approvedBy: ['dba'], waited: true },
    ]);
  });

  it('counts a signal that came before the plan', async () => {
    const run = await bench.start({ hosts: [] }, { early: { planHash: 'aaa', by: 'ops' } });
    expect((await run.handle.result()).approvals).toEqual([{ approvedBy: ['ops'], waited: false }]);
  });

  it('refuses a rejected plan', async () => {
    const run = await bench.start();
    await run.handle.signal('reject', { by: 'dba', reason: 'Not today.' });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: 'The plan was rejected by dba: Not today.' });
    expect(run.done).toEqual([]);
  });

  it('refuses to run under a policy that it cannot read', async () => {
    const run = await bench.start(auto, { env: { KEELSON_APPROVALS_REQUIRED: 'two' } });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: expect.stringContaining('"two"') });
  });

  it('counts only signed verdicts where approvers are named, each person once', async () => {
    const [shared, spare, dba] = [bench.keyFor('ops', 'alias'), bench.keyFor('ops'), bench.keyFor('dba', 'guest')];
    const env = {
      KEELSON_APPROVERS: 'ops=U0OPS, alias, dba',
      KEELSON_APPROVER_KEYS: bench.keysFile,
      KEELSON_APPROVALS_REQUIRED: '2',
    };
    const run = await bench.start({ ...auto, hosts: [] }, { env, early: { planHash: 'aaa', by: 'ops' } });
    expect((await run.until('awaiting-approval')).approval).toMatchObject({ approvedBy: [], needed: 2 });
    const claim: Claim = { runId: (await run.handle.describe()).runId, planHash: 'aaa', choice: 'approve' };
    const signed = async (by: string, key: string, other: Partial<Claim> = {}) => {
      return { planHash: 'aaa', by, proof: await sign(key, statement({ ...claim, ...other })) };
    };

    expect(await run.ask('reject', { by: 'ops' })).toMatch(/^No: Only ops, alias, dba may reject/);
    expect(await run.ask('approve', await signed('guest', dba))).toMatch(/^No: guest is not an approver/);
    const forged = { planHash: 'aaa', by: 'ops', proof: slackProof('a guess', 'U0OPS', claim) };
    expect(await run.ask('approve', forged)).toMatch(/^No: The proof from Slack does not hold/);
    for (const wrong of [
      signed('ops', dba),
      signed('ops', shared, { runId: 'another' }),
      signed('ops', shared, { planHash: 'bbb' }),
      signed('ops', shared, { choice: 'reject' }),
    ]) {
      expect(await run.ask('approve', await wrong)).toMatch(/^No: The signature is not/);
    }
    expect(await run.ask('approve', await signed('ops', shared))).toMatch(/^Approved by ops. The plan needs 1 more/);
    expect(await run.ask('approve', await signed('ops', spare))).toMatch(/^No: ops has already approved/);
    expect(await run.ask('approve', await signed('alias', shared))).toMatch(/^No: ops has already approved/);
    await run.handle.signal('approve', await signed('dba', dba));
    expect((await run.handle.result()).approvals).toEqual([{ approvedBy: ['ops', 'dba'], waited: true }]);
    await run.replay();
  });
});
