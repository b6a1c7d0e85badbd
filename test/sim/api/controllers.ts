/** The controller manager, the scheduler and the kubelets' work on pods. They catch up when their results are read. */
import { at } from '../../../cluster/settings.ts';
import type { Host } from '../host.ts';
import { flagOf } from '../kubeadm/flags.ts';
import type { Process } from '../process.ts';
import type { World } from '../world.ts';
import { hostPathOf } from './container.ts';
import { asLost, hostOf, lostFor, renewLease, speaks, withPodRange } from './nodes.ts';
import { isReady, type ApiObject } from './objects.ts';
import { mergePatch } from './patches.ts';
import { createPod, isCurrent, isLeaving, isMirror, leaveNetworkConfig, nodeNameOf, ownerOf } from './pods.ts';
import { placeFor, suits, withReadiness } from './pods.ts';
import { covers, podsOf, REPLICATED, reportBudget, reportWorkload } from './statuses.ts';
import type { Store } from './store.ts';

/** Pods tolerate a lost node for this long. */
const TOLERATION_MS = 300_000;

type Leader = { host: Host; process: Process };

function leading(world: World, store: Store, program: string): Leader | undefined {
  for (const name of store.servers) {
    const host = world.host(name);
    if (!host.running(program)) host.tick();
    const process = host.running(program);
    if (process && process.readyAt <= Date.now()) return { host, process };
  }
  return undefined;
}

export class Controllers {
  readonly #manager?: Leader;

  constructor(
    readonly world: World,
    readonly store: Store,
  ) {
    this.#manager = leading(world, store, 'kube-controller-manager');
  }

  /** Before objects of this kind are read. With `nodeName`, it does no work for each of the other nodes. */
  catchUp(table: string, nodeName?: string): void {
    const { store } = this;
    if (!this.#manager) return;
    if (table === 'ConfigMap') return this.#publishAuthorities(this.#manager);
    if (table === 'Node' || table === 'Pod' || table === 'DaemonSet') {
      const nodes = nodeName === undefined ? store.all('Node') : [store.find('Node', nodeName) ?? []].flat();
      for (const found of nodes) {
        const node = withPodRange(store, found, this.#manager.process);
        if (table !== 'Node' || !isReady(node)) this.#runDaemons(node);
      }
    }
    if (['Pod', 'PodDisruptionBudget', ...REPLICATED].includes(table))
      for (const workload of REPLICATED.flatMap((kind) => store.all(kind))) this.#runReplicas(workload);
    if (['DaemonSet', ...REPLICATED].includes(table)) for (const one of store.all(table)) reportWorkload(store, one);
    if (table === 'PodDisruptionBudget') for (const budget of store.all(table)) reportBudget(store, budget);
  }

  renewLease(nodeName: string): void {
    const node = this.store.find('Node', nodeName);
    if (node) renewLease(this.world, this.store, node);
  }

  /** A lost node is shown as such and never stored so, which spares its kubelet from undoing that. */
  shown(object: ApiObject): ApiObject {
    return object.kind === 'Node' && this.#manager && lostFor(this.world, object) >= 0 ? asLost(object) : object;
  }

  mayEvict(pod: ApiObject): boolean {
    if (!isReady(pod) || isLeaving(pod)) return true;
    this.catchUp('PodDisruptionBudget');
    const budgets = this.store.all('PodDisruptionBudget').filter((budget) => covers(budget, pod));
    return budgets.every((budget) => Number(at(budget, 'status', 'disruptionsAllowed')) > 0);
  }

  /** With all that depends on it. */
  delete(table: string, object: ApiObject, force = false): void {
    const { store } = this;
    const { name } = object.metadata;
    if (table === 'Pod' && !force && nodeNameOf(object) && !isMirror(object)) {
      const metadata = { deletionTimestamp: new Date().toISOString() };
      if (!isLeaving(object)) store.save(table, mergePatch(object, { metadata }) as ApiObject);
      return;
    }
    store.remove(table, object);
    const sweep = (kind: string, depends: (one: ApiObject) => boolean): void => {
      for (const one of store.all(kind).filter(depends)) store.remove(kind, one);
    };
    for (const pod of store.podsOf(object)) store.remove('Pod', pod);
    const lease = table === 'Node' && store.find('Lease', name, 'kube-node-lease');
    if (lease) store.remove('Lease', lease);
    if (table === 'CustomResourceDefinition') sweep(name, () => true);
    if (table === 'Namespace')
      for (const kind of store.kinds) sweep(kind.table, ({ metadata }) => metadata.namespace === name);
  }

  #publishAuthorities({ host, process }: Leader): void {
    const data = { 'ca.crt': host.disk.text(hostPathOf(process, flagOf(process, 'root-ca-file') ?? '')) ?? '' };
    for (const namespace of this.store.all('Namespace')) {
      const metadata = { name: 'kube-root-ca.crt', namespace: namespace.metadata.name };
      if (at(this.store.find('ConfigMap', metadata.name, metadata.namespace), 'data', 'ca.crt') !== data['ca.crt'])
        this.store.save('ConfigMap', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
    }
  }

  /** The kubelet's part: it starts and ends the pods that are bound to its node. */
  #runPods(node: ApiObject): void {
    const { world, store } = this;
    const host = speaks(world, node) ? hostOf(world, node) : undefined;
    const lost = host ? -1 : lostFor(world, node);
    for (const pod of store.podsOn(node.metadata.name).filter((one) => !isMirror(one))) {
      if (lost >= TOLERATION_MS && ownerOf(pod)?.kind !== 'DaemonSet') this.delete('Pod', pod);
      else if (lost >= 0 && isReady(pod)) store.save('Pod', withReadiness(pod, false));
      if (!host) continue;
      if (isLeaving(pod)) {
        if (Date.parse(pod.metadata.deletionTimestamp!) + world.lagMs <= Date.now()) store.remove('Pod', pod);
      } else if (!isReady(pod) && (isReady(node) || at(pod, 'spec', 'hostNetwork'))) {
        const inRange = (at(node, 'spec', 'podCIDR') as string | undefined)?.replace(/\d+\/\d+$/, '2');
        store.save('Pod', withReadiness(pod, true, at(pod, 'spec', 'hostNetwork') ? host.address : inRange));
        leaveNetworkConfig(host, pod);
        host.tick();
      }
    }
  }

  #runDaemons(node: ApiObject): void {
    const { world, store } = this;
    const pods = store.podsOn(node.metadata.name);
    for (const set of store.all('DaemonSet')) {
      const pod = pods.find((one) => ownerOf(one)?.uid === set.metadata.uid);
      const isWanted = suits(at(set, 'spec', 'template', 'spec'), node);
      const rolls = at(set, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
      const goes = pod && (!isWanted || (rolls && !isCurrent(pod, set))) && speaks(world, node);
      if (goes) store.remove('Pod', pod);
      if (isWanted && (goes || !pod)) createPod(store, set, node.metadata.name);
    }
    this.#runPods(node);
  }

  #runReplicas(workload: ApiObject): void {
    const { world, store } = this;
    const wanted = Number(at(workload, 'spec', 'replicas'));
    const kept: ApiObject[] = [];
    for (const pod of podsOf(store, workload).sort((a, b) => Number(isReady(b)) - Number(isReady(a)))) {
      const isOrphan = nodeNameOf(pod) !== undefined && !store.find('Node', nodeNameOf(pod)!);
      if (isCurrent(pod, workload) && kept.length < wanted && !isOrphan) kept.push(pod);
      else this.delete('Pod', pod, isOrphan || !isCurrent(pod, workload));
    }
    while (kept.length < wanted) kept.push(createPod(store, workload));
    const isUsable = (node: ApiObject): boolean =>
      isReady(this.shown(node)) && !!leading(world, store, 'kube-scheduler');
    for (const pod of kept) {
      const bound = nodeNameOf(pod);
      const node = bound ? store.find('Node', bound) : placeFor(store, pod, isUsable);
      if (!node) continue;
      if (!bound) store.save('Pod', mergePatch(pod, { spec: { nodeName: node.metadata.name } }) as ApiObject);
      this.#runPods(node);
    }
  }
}
