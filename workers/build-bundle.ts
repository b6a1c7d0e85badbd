// Bundles the compiled workflows at build time, which spares every worker seconds of webpack and its memory.
import { rename, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const compiled = (name: string): string => fileURLToPath(new URL(`../workflows/${name}.js`, import.meta.url));
const target = fileURLToPath(new URL('../workflow-bundle.js', import.meta.url));
const { code } = await bundleWorkflowCode({
  workflowsPath: compiled('index'),
  workflowInterceptorModules: [compiled('interceptors')],
  failureConverterPath: compiled('failure-converter'),
  logger: new DefaultLogger('WARN'),
});
await writeFile(`${target}.${process.pid}`, code);
await rename(`${target}.${process.pid}`, target);
