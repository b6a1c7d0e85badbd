// One round of Keelson: blank hosts, an install, and then each other row on that cluster.
import { lab } from '../../test/e2e/lab.ts';
import { probeApi, probeService } from '../../test/e2e/probes.ts';
import { CONTROL_PLANES, expectNodes, FROM, HOSTS, TO, WORKERS } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { stepProfile } from './profiles.ts';
import type { Figure, Results, Row } from './results.ts';

class Round {
  private version = FROM;
  private workers = WORKERS;

  constructor(
    private readonly keelson: Keelson,
    private readonly results: Results,
  ) {}

  async install(): Promise<void> {
    await this.change('install, Keelson', 'apply');
  }

  async cold(): Promise<void> {
    const runs = [
      ['cold plan', ['plan']],
      ['cold apply', ['apply', '--yes']],
    ] as const;
    for (const [figure, args] of runs) {
      await this.keelson.endDaemon();
      const { output, used } = await this.keelson.start([...args, '--json', ...this.inventory()]).ended;
      const answer = JSON.parse(output);
      if ((answer.plan ?? answer).changes.length > 0) throw new Error('The plan is not empty after the install.');
      this.results.add(figure, used);
    }
  }

  async upgrade(): Promise<void> {
    const tallies = { API: await probeApi(WORKERS, CONTROL_PLANES), Service: await probeService(WORKERS, 1) };
    await this.keelson.endDaemon();
    this.version = TO;
    try {
      await this.change('upgrade, Keelson', 'upgrade');
    } finally {
      for (const [kind, tally] of Object.entries(tallies)) this.results.addRequests(kind, await tally());
    }
  }

  async add(): Promise<void> {
    await this.keelson.start(['plan', ...this.inventory()]).ended;
    this.listWorker();
    await this.change('add a worker', 'apply');
  }

  /** The worker dies in a short step, so that the figure is of the recovery and not of the step. */
  async restart(): Promise<void> {
    const host = this.listWorker();
    const args = ['apply', '--yes', ...this.inventory()];
    const doomed = this.keelson.start(args).ended.catch(() => undefined);
    await lab.on(host, "timeout 60 bash -c 'until compgen -G /var/cache/keelson/*.partial; do sleep 0.02; done'");
    this.keelson.killWorker();
    await doomed;
    const reading = await this.keelson.start(args).prints(`node${host}: download: done`);
    // Only a retry leaves this file.
    if ((await lab.on(host, "find /run -maxdepth 1 -name 'keelson-attempt-*'")) === '')
      throw new Error('The download had ended before the worker was killed.');
    this.results.add('restart to progress', reading);
  }

  private async change(figure: Figure, verb: string): Promise<void> {
    const { lines, used } = await this.keelson.start([verb, '--yes', ...this.inventory()]).ended;
    await expectNodes([...CONTROL_PLANES, ...this.workers], this.version);
    this.results.add(figure, used);
    this.results.addMemory(this.keelson.workerPeakMegabytes());
    this.results.print(stepProfile(lines));
  }

  private listWorker(): number {
    const host = Math.max(...this.workers) + 1;
    this.workers = [...this.workers, host];
    return host;
  }

  private inventory(): string[] {
    const vars = { kube_version: this.version };
    return ['-i', lab.inventory({ controlPlanes: CONTROL_PLANES, workers: this.workers, vars })];
  }
}

/** In this order: the cluster has its five hosts until after the upgrade, and the last row leaves its work undone. */
const LATER_ROWS = ['cold', 'upgrade', 'add', 'restart'] as const;

export async function keelsonRound(rows: Row[], results: Results, log: string): Promise<void> {
  const keelson = new Keelson(log);
  const round = new Round(keelson, results);
  const stop = (): void => keelson.stop();
  process.once('exit', stop);
  const installed = await results.attempt('install, Keelson', async () => {
    await lab.reset(HOSTS.length + rows.filter((row) => row === 'add' || row === 'restart').length);
    await round.install();
  });
  for (const row of installed ? LATER_ROWS : []) {
    if (rows.includes(row)) await results.attempt(`${row}, Keelson`, () => round[row]());
  }
  process.off('exit', stop);
  stop();
}
