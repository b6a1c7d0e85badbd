/** kubeadm's command line. Keelson never calls `reset`, `token` or `config`. */
import { NotSimulated, type Program } from '../program.ts';
import { tool, type Options } from '../tools/options.ts';
import { kubeconfigFor, renew, RENEWABLE } from './certificates.ts';
import { clusterServer, configurationOf, documentsAt } from './configuration.ts';
import { initPhases } from './init.ts';
import { join } from './join.ts';
import { except, only, runPhases } from './phases.ts';
import { Failure, Run } from './run.ts';
import { upgrade } from './upgrade.ts';

const USAGE = [
  'kubeadm config= skip-phases= ignore-preflight-errors= output,o= org= client-name=',
  'yes,y print-manifest skip-token-print skip-certificate-key-print',
].join(' ');

async function dispatch(run: Run, options: Options): Promise<void> {
  const [verb, noun, ...words] = options.operands;
  const list = (name: string): string[] | undefined => options.get(name)?.split(',');
  if (verb === 'version' && options.get('output') === 'short') return run.say(`v${run.version}`);
  if (verb === 'upgrade' && (noun === 'node' || (noun === 'apply' && words[0])))
    return upgrade(run, words[0], list('skip-phases') ?? [], list('ignore-preflight-errors') ?? []);

  const documents = documentsAt(run, options.get('config'));
  if (verb === 'join' && noun === undefined) return join(run, documents);
  const configuration = configurationOf(run, documents);
  if (verb === 'init') {
    const phases = initPhases(run, configuration, options.has('print-manifest'));
    const skipped = list('skip-phases') ?? configuration.node.skipPhases;
    return runPhases(run, noun === 'phase' ? only(phases, words) : except(phases, skipped));
  }
  const renewed = RENEWABLE.filter((name) => words[0] === 'all' || words[0] === name);
  if (verb === 'certs' && noun === 'renew' && renewed.length > 0) {
    const present = renewed.filter((name) => !(configuration.cluster.etcd.external && name.includes('etcd')));
    for (const name of present) await renew(run, configuration, name);
    return;
  }
  if (verb === 'kubeconfig' && noun === 'user') {
    const holder = { commonName: options.get('client-name') ?? '', groups: options.all('org') };
    return run.say(kubeconfigFor(run, configuration, clusterServer(configuration), holder));
  }
  throw new NotSimulated(`kubeadm ${run.call.args.join(' ')}`);
}

export const kubeadm: Program = tool(USAGE, async (call, options) => {
  try {
    await dispatch(new Run(call), options);
    return 0;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    call.err(`${error.message}\n`);
    return 1;
  }
});
