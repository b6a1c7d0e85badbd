import { at } from '../../../../cluster/settings.ts';
import { milliseconds } from '../../kubeadm/configuration.ts';
import { Run } from '../../kubeadm/run.ts';
import { ApiError, itemsAt, type ApiObject } from '../objects.ts';
import { isLeaving, isMirror, ownerOf } from '../pods.ts';
import type { Invocation, Verb } from './invocation.ts';

function objectionTo({ options }: Invocation, pod: ApiObject): string | undefined {
  if (!ownerOf(pod) && options.get('force') !== 'true') return 'Pods that declare no controller';
  const isLocal = itemsAt(pod, 'spec', 'volumes').some((volume) => at(volume, 'emptyDir'));
  return isLocal && options.get('delete-emptydir-data') !== 'true' ? 'Pods with local storage' : undefined;
}

function evict(run: Invocation, pod: ApiObject): void {
  const { name, namespace } = pod.metadata;
  try {
    if (run.options.has('disable-eviction')) run.api.delete('Pod', name, namespace);
    else run.api.evict(pod);
    run.say(`evicting pod ${namespace}/${name}`);
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 429) throw error;
    run.call.err(`error when evicting pods/"${name}" -n "${namespace}" (will retry): ${error.message}\n`);
  }
}

export const drain: Verb = async (run, [node = '']) => {
  const { options, call } = run;
  run.api.patch('Node', node, undefined, { spec: { unschedulable: true } });
  const deadline = Date.now() + milliseconds(options.get('timeout') ?? '1h');
  const left = (): ApiObject[] =>
    run.api
      .list('Pod', { fields: `spec.nodeName=${node}`, labels: options.get('pod-selector') })
      .filter((pod) => !isMirror(pod) && ownerOf(pod)?.kind !== 'DaemonSet');
  for (const pod of left()) {
    const objection = objectionTo(run, pod);
    if (objection) return run.fail(`cannot delete ${objection}: ${pod.metadata.namespace}/${pod.metadata.name}`);
  }
  for (;;) {
    for (const pod of left()) if (!isLeaving(pod)) evict(run, pod);
    if (left().length === 0) return run.say(`node/${node} drained`);
    if (Date.now() >= deadline) return run.fail(`error: unable to drain node "${node}": global timeout reached`);
    await new Run(call).pause(Math.max(250, call.host.world.lagMs));
    run.reconnect();
  }
};
