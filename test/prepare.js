// Readies a fresh clone for its tests. Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import process from 'node:process';

function run(command, args, env = {}) {
  const { status } = spawnSync(command, args, { stdio: 'inherit', env: { ...process.env, ...env } });
  if (status !== 0) process.exit(status ?? 1);
}

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
if (!Object.keys({ ...dependencies, ...devDependencies }).every((name) => existsSync(`node_modules/${name}`))) {
  run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
}
run('npm', ['run', 'build']);

// A machine that has micromamba may reach package registries and nothing else.
const viaConda = spawnSync('micromamba', ['--version']).status === 0 && !process.env.KEELSON_TEMPORAL_MIRROR;
run(process.execPath, ['dist/workers/embedded/fetch-server.js'], viaConda ? { KEELSON_TEMPORAL_MIRROR: 'none' } : {});
