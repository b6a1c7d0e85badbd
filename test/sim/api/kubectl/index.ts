import { toBytes, toText } from '../../disk.ts';
import type { JsonObject } from '../../../../cluster/json.ts';
import { readKubeconfig } from '../../kubeadm/kubeconfig.ts';
import { NotSimulated, type Program } from '../../program.ts';
import { complain, tool } from '../../tools/options.ts';
import { resourceOf } from '../kinds.ts';
import { ApiError, conditionOf } from '../objects.ts';
import { drain } from './drain.ts';
import { Invocation, messageOf, targetOf, type Verb } from './invocation.ts';
import { readRaw } from './raw.ts';

const VERBS: Record<string, Verb> = {
  drain,

  get(run, operands) {
    const path = run.options.get('raw');
    if (path !== undefined) return run.call.out(toBytes(readRaw(run.api, path)));
    const targets = run.targets(operands);
    run.print(run.found(targets), { asList: targets.length !== 1 || targets[0]?.name === undefined });
  },

  create(run) {
    const created = run.each(run.objects(), (object) => run.api.create(object));
    run.print(created, { verb: 'created' });
  },

  apply(run) {
    if (!run.options.has('server-side')) throw new NotSimulated('kubectl apply without --server-side');
    const manager = run.options.get('field-manager') ?? 'kubectl';
    const applied = run.each(run.objects(), (object) => run.api.apply(object, manager));
    run.print(applied, { verb: 'serverside-applied' });
  },

  patch(run, operands) {
    const { options, call, api } = run;
    if (options.get('type') !== 'merge') throw new NotSimulated('kubectl patch without --type=merge');
    const patch = JSON.parse(toText(options.get('patch') ?? call.read(options.get('patch-file') ?? ''))) as JsonObject;
    const patched = run.each(run.targets(operands), (one) => api.patch(one.kind, one.name ?? '', one.namespace, patch));
    run.print(patched, { verb: 'patched' });
  },

  delete(run, operands) {
    run.each(run.found(run.targets(operands)), (object) => {
      const { kind, name = '', namespace } = targetOf(object);
      run.api.delete(kind, name, namespace, run.options.get('force') === 'true');
      run.say(`${object.kind.toLowerCase()} "${name}" deleted`);
    });
  },

  /** Only for a condition that comes at once or never. */
  wait(run, operands) {
    const type = run.options.get('for')?.replace('condition=', '') ?? '';
    const unmet = run.found(run.targets(operands)).find((one) => conditionOf(one, type)?.status !== 'True');
    if (unmet) run.fail(`error: timed out waiting for the condition on ${unmet.metadata.name}`);
  },

  certificate(run, [verb, ...names]) {
    if (verb !== 'approve') throw new NotSimulated(`kubectl certificate ${verb}`);
    const status = { conditions: [{ type: 'Approved', status: 'True', reason: 'KubectlApprove' }] };
    const approved = run.each(names, (name) => run.api.patch('CertificateSigningRequest', name, undefined, { status }));
    run.print(approved, { verb: 'approved' });
  },

  'api-resources'(run) {
    const kinds = run.api.kinds.filter(({ namespaced }) => namespaced || !run.options.has('namespaced'));
    run.say(kinds.map(resourceOf).join('\n'));
  },
};

const USAGE = [
  'kubectl kubeconfig= cache-dir= request-timeout= namespace,n= all-namespaces,A output,o= filename,f= recursive',
  'raw= selector,l= field-selector= ignore-not-found no-headers validate= server-side force-conflicts field-manager=',
  'type= patch,p= patch-file= wait= cascade= force= grace-period= for= timeout= namespaced verbs= client',
  'ignore-daemonsets delete-emptydir-data= pod-selector= disable-eviction',
].join(' ');

const run = tool(USAGE, async (call, options) => {
  const [name = '', ...operands] = options.operands;
  if (name === 'version' && options.has('client')) return call.out(`Client Version: v${call.version}\n`);
  const verb = VERBS[name];
  if (verb === undefined) throw new NotSimulated(`kubectl ${call.args.join(' ')}`);
  const path = options.get('kubeconfig') ?? call.env.KUBECONFIG ?? '/root/.kube/config';
  const credentials = readKubeconfig(call.host.disk, call.path(path));
  if (credentials === undefined) return complain(call, `error: stat ${path}: no such file or directory`);
  try {
    const invocation = new Invocation(call, options, credentials);
    await verb(invocation, operands);
    return Number(invocation.failed);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return complain(call, messageOf(error));
  }
});

export const kubectl: Program = (call) =>
  run({ ...call, args: call.args.map((word) => (word === '--force' ? '--force=true' : word)) });
