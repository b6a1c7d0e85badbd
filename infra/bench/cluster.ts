// The cluster that both sides build, and the check that they did.
import { lab, until } from '../../test/e2e/lab.ts';

export const CONTROL_PLANES = [1, 2, 3];
export const WORKERS = [4, 5];
export const HOSTS = [...CONTROL_PLANES, ...WORKERS];
/** As in the lab's inventory. */
export const FROM = '1.33.4';
export const TO = '1.34.3';

/** A time counts only if the work left the cluster that was asked for. */
export async function expectNodes(hosts: number[], version: string): Promise<void> {
  await until(`${hosts.length} nodes to be Ready and uncordoned at ${version}`, async () => {
    const nodes = await lab.on(1, 'kubectl get nodes --no-headers --request-timeout=10s');
    const good = nodes.split('\n').filter((line) => / Ready /.test(line) && line.endsWith(` v${version}`));
    if (good.length !== hosts.length) throw new Error(`the nodes are\n${nodes}`);
    return true;
  });
}
