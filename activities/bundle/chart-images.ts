/** Only Helm can say which images a chart's templates name. */
import { execFile } from 'node:child_process';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Chart } from '../../cluster/addons/addon.ts';
import { parseManifest } from '../../cluster/addons/manifest.ts';
import type { JsonObject } from '../../cluster/json.ts';

const run = promisify(execFile);

/** Out of a verified download. */
export async function unpackHelm(archive: string, folder: string): Promise<string> {
  await run('tar', ['-xzf', archive, '-C', folder, '--strip-components=1', '--no-same-owner']);
  await chmod(join(folder, 'helm'), 0o700);
  return join(folder, 'helm');
}

/** It asks no cluster, and reads none of the user's own settings for Helm. */
export async function templated(
  helm: string,
  archive: string,
  { release, namespace, values }: Chart,
  { kubernetes, scratch }: { kubernetes: string; scratch: string },
): Promise<JsonObject[]> {
  const home = await mkdtemp(join(scratch, 'home-'));
  try {
    const options = ['--values=-', `--namespace=${namespace}`, `--kube-version=${kubernetes}`];
    const running = run(helm, ['template', ...options, '--', release, archive], {
      env: { PATH: process.env.PATH, HOME: home },
      cwd: home,
      maxBuffer: 64 * 2 ** 20,
    });
    running.child.stdin?.on('error', () => undefined).end(JSON.stringify(values));
    const isTest = (object: JsonObject): boolean => /"helm\.sh\/hook":"test/.test(JSON.stringify(object.metadata));
    return parseManifest((await running).stdout, `the chart of ${release}`).filter((object) => !isTest(object));
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
