/** What `keelson doctor` tries, in the order in which each depends on the one before. */
import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import type { Check, Checkup } from '../cluster/check.ts';
import { keyConflict, pollersOf } from '../workers/pollers.ts';
import { temporalSetup } from '../workers/setup.ts';
import { withBackend, type Backend } from './backend.ts';
import type { ClusterOptions } from './cluster-options.ts';
import { runErrand } from './errand.ts';
import { Interrupted } from './exit.ts';
import { unwrap, withCause } from './failure.ts';
import type { Output } from './terminal/output.ts';

const WORKER_PATIENCE_SECONDS = 45;

function failed(name: Check['name'], error: unknown): Check {
  if (error instanceof Interrupted) throw error;
  return { name, state: 'failed', detail: withCause(unwrap(error) as Error) };
}

async function checkServer({ client, local }: Backend): Promise<Check> {
  const { serverVersion } = await client.workflowService.getSystemInfo({});
  const { namespace } = client.options;
  const ok = (detail: string): Check => ({
    name: 'server',
    state: 'ok',
    detail: `Temporal ${serverVersion}, ${detail}.`,
  });
  if (local) return ok(`${local.form === 'serve' ? 'from `keelson serve`' : 'embedded'}, in ${local.home}`);
  const { connection, keyIds } = temporalSetup();
  await client.workflowService.describeNamespace({ namespace });
  const { address, tls, apiKey } = connection;
  const facts = [
    `at ${address}`,
    `namespace ${namespace}`,
    typeof tls === 'object' && tls?.clientCertPair ? 'mTLS' : tls ? 'TLS' : 'no TLS',
    apiKey && 'an API key',
    keyIds.length > 0 ? `payloads encrypted with the key ${keyIds[0]}` : 'payloads not encrypted',
  ];
  return ok(facts.filter(Boolean).join(', '));
}

async function checkWorkers(backend: Backend): Promise<Check[]> {
  const taskQueue = await backend.queueFor('errands');
  const answer = (await backend.client.workflow
    .execute('inspectCluster', {
      workflowId: `doctor-${randomBytes(5).toString('hex')}`,
      taskQueue,
      args: [{ view: 'worker' }],
      workflowExecutionTimeout: WORKER_PATIENCE_SECONDS * 1000,
    })
    .catch((error: Error) => {
      if ((error.cause as Error | undefined)?.name !== 'TimeoutFailure') throw error;
      throw new Error(`No worker of the task queue "${taskQueue}" answered in ${WORKER_PATIENCE_SECONDS} s.`);
    })) as Checkup & { version: string };
  const { version } = createRequire(import.meta.url)('#package') as { version: string };
  const pollers = backend.local ? [] : await pollersOf(backend.client, taskQueue);
  const warnings = [
    ...(answer.version === version ? [] : [`It runs ${answer.version}, and this command is ${version}.`]),
    ...pollers.flatMap((identity) => keyConflict(identity, temporalSetup().keyIds) ?? []),
  ];
  const polling = pollers.length > 0 ? ` Lately polling "${taskQueue}": ${pollers.join('; ')}.` : '';
  return [
    { name: 'worker', state: 'ok', detail: `Keelson ${answer.version} answers.${polling}` },
    ...warnings.map((detail): Check => ({ name: 'worker', state: 'warning', detail })),
    ...answer.checks,
  ];
}

async function checkService(backend: Backend): Promise<Check[]> {
  const server = await checkServer(backend);
  return [server, ...(await checkWorkers(backend).catch((error: unknown) => [failed('worker', error)]))];
}

async function checkHosts(options: ClusterOptions, output: Output): Promise<Check[]> {
  return runErrand<Checkup>('inspectCluster', options, output, { view: 'access' }).then(
    ({ checks }) => checks,
    (error: unknown) => [failed('inventory', error)],
  );
}

export async function checkEverything(options: ClusterOptions, output: Output): Promise<Check[]> {
  const checks = await withBackend(output, checkService).catch((error: unknown) => [failed('server', error)]);
  const working = checks.some(({ name, state }) => name === 'worker' && state === 'ok');
  if (working && options.inventory !== undefined) checks.push(...(await checkHosts(options, output)));
  const detail = working && options.inventory === undefined ? 'Name an inventory with -i.' : 'See the failure above.';
  const untried = (['worker', 'slack', 'ssh', 'sudo'] as const).filter(
    (name) => !checks.some((one) => one.name === name),
  );
  return [...checks, ...untried.map((name): Check => ({ name, state: 'skipped', detail }))];
}
