// One invocation of the worker's handler, in Lambda's place. Its argument is a file of JSON: {seconds, env, log}.
import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import process from 'node:process';

const { seconds, env, log } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
for (const name of Object.keys(process.env)) if (name !== 'PATH') Reflect.deleteProperty(process.env, name);
Object.assign(process.env, env, { AWS_LAMBDA_FUNCTION_NAME: 'keelson' });
if (log) {
  appendFileSync(log, `began ${process.pid}\n`);
  process.on('uncaughtExceptionMonitor', (error) => appendFileSync(log, `${error}\n`));
  process.on('exit', (code) => appendFileSync(log, `ended ${process.pid} ${code}\n`));
}

const { handler } = await import('../../dist/workers/lambda/worker.js');
await handler(
  {},
  {
    awsRequestId: randomUUID(),
    invokedFunctionArn: `keelson:${env.KEELSON_BUILD_ID}`,
    getRemainingTimeInMillis: () => Math.floor((seconds - process.uptime()) * 1000),
  },
);
// Lambda freezes the process, whatever timers it still has.
process.exit(0);
