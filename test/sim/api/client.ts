/** Requests to an API server. What they give is shared, and must not be changed. */
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Host } from '../host.ts';
import type { Credentials } from '../kubeadm/kubeconfig.ts';
import { admit, withEncodedData } from './admission.ts';
import { openConnection, type Connection } from './connection.ts';
import { Controllers } from './controllers.ts';
import { apiVersionOf, groupOf, resourceOf, type Kind } from './kinds.ts';
import { ApiError, selecting, type ApiObject, type Metadata } from './objects.ts';
import { applied, mergePatch } from './patches.ts';
import type { Server, User } from './server.ts';
import type { Store } from './store.ts';

export { ApiError, type ApiObject };

export interface Query {
  /** Without it, all. */
  namespace?: string;
  labels?: string;
  fields?: string;
}

const copyOf = (object: JsonObject): JsonObject => mergePatch({}, JSON.parse(JSON.stringify(object)) as JsonObject);

/** Hold it only until the next `await`. */
export class Api {
  readonly user: User;
  readonly version: string;
  readonly #server: Server;
  #controllers?: Controllers;

  constructor({ server, user }: Connection) {
    this.#server = server;
    this.user = user;
    this.version = server.process.version;
  }

  ready(): boolean {
    return this.#server.ready;
  }

  get kinds(): Kind[] {
    return this.#store.kinds;
  }

  get servers(): string[] {
    return this.#store.servers;
  }

  kindOf(spelling: string): Kind {
    const kind = this.#server.store.kind(spelling);
    if (kind === undefined) throw new ApiError(400, `the server doesn't have a resource type "${spelling}"`);
    return kind;
  }

  find(spelling: string, name: string, namespace?: string): ApiObject | undefined {
    const { table, namespaced } = this.kindOf(spelling);
    const store = name === 'cluster-info' && namespace === 'kube-public' ? this.#server.store : this.#store;
    const controllers = this.#watching();
    if (table === 'Lease' && namespace === 'kube-node-lease') controllers?.renewLease(name);
    else controllers?.catchUp(table, table === 'Node' ? name : undefined);
    const found = store.find(table, name, namespaced ? (namespace ?? 'default') : undefined);
    return found && (controllers?.shown(found) ?? found);
  }

  get(spelling: string, name: string, namespace?: string): ApiObject {
    const found = this.find(spelling, name, namespace);
    if (found === undefined) throw new ApiError(404, `${resourceOf(this.kindOf(spelling))} "${name}" not found`);
    return found;
  }

  list(spelling: string, { namespace, labels, fields = '' }: Query = {}): ApiObject[] {
    const { table, namespaced } = this.kindOf(spelling);
    const [store, controllers] = [this.#store, this.#watching()];
    const node = (table === 'Node' ? /^metadata\.name=([^,]+)/ : /^spec\.nodeName=([^,]+)/).exec(fields)?.[1];
    controllers?.catchUp(table, node);
    const onNode = (name: string): ApiObject[] =>
      table === 'Pod' ? store.podsOn(name) : [store.find(table, name) ?? []].flat();
    const [hasLabels, hasFields] = [selecting(labels), selecting(fields)];
    const order = ({ metadata }: ApiObject): string => `${metadata.namespace}/${metadata.name}`;
    return (node === undefined ? store.all(table) : onNode(node))
      .filter(({ metadata }) => !namespaced || namespace === undefined || metadata.namespace === namespace)
      .filter((one) => hasLabels((key) => one.metadata.labels?.[key]) && hasFields((key) => at(one, ...key.split('.'))))
      .map((one) => controllers?.shown(one) ?? one)
      .sort((a, b) => (order(a) < order(b) ? -1 : 1));
  }

  create(given: JsonObject): ApiObject {
    const { kind, object, old } = this.#locate(given);
    if (old) throw new ApiError(409, `${resourceOf(kind)} "${old.metadata.name}" already exists`, 'AlreadyExists');
    return this.#write(kind, object, old);
  }

  /** Creates or replaces. */
  put(given: JsonObject): ApiObject {
    const { kind, object, old } = this.#locate(given);
    return this.#write(kind, object, old);
  }

  patch(spelling: string, name: string, namespace: string | undefined, patch: JsonObject): ApiObject {
    const kind = this.kindOf(spelling);
    const old = this.#stored(kind, name, namespace);
    return this.#write(kind, mergePatch(old, structuredClone(patch)) as ApiObject, old);
  }

  /** Server-side, and with conflicts forced. */
  apply(given: JsonObject, manager: string): ApiObject {
    const { kind, object, old } = this.#locate(given);
    const { name, namespace } = object.metadata;
    const { [manager]: before, ...others } = this.#store.entry(kind.table, name, namespace)?.applied ?? {};
    const wanted = withEncodedData(object);
    delete wanted.status;
    const result = applied(old, before, wanted, Object.values(others)) as ApiObject;
    return this.#write(kind, result, old, { ...others, [manager]: wanted });
  }

  /** Without `force`, a pod stays until its kubelet has ended it. */
  delete(spelling: string, name: string, namespace?: string, force = false): void {
    const kind = this.kindOf(spelling);
    new Controllers(this.#server.host.world, this.#store).delete(
      kind.table,
      this.#stored(kind, name, namespace),
      force,
    );
  }

  /** Refuses what a disruption budget does not allow. */
  evict({ metadata: { name, namespace } }: ApiObject): void {
    if (!this.#watching()?.mayEvict(this.#stored(this.kindOf('Pod'), name, namespace)))
      throw new ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.");
    this.delete('Pod', name, namespace);
  }

  get #store(): Store {
    if (!this.#server.authorises(this.user)) throw new ApiError(403, `User "${this.user.name}" is forbidden`);
    return this.#server.store;
  }

  /** Controllers ask after kubelets, so a kubelet's own requests do not wake them. */
  #watching(): Controllers | undefined {
    if (this.user.groups.includes('system:nodes') || this.user.groups.includes('system:bootstrappers'))
      return undefined;
    return (this.#controllers ??= new Controllers(this.#server.host.world, this.#server.store));
  }

  #stored(kind: Kind, name: string, namespace = 'default'): ApiObject {
    const found = this.#store.find(kind.table, name, kind.namespaced ? namespace : undefined);
    if (found === undefined) throw new ApiError(404, `${resourceOf(kind)} "${name}" not found`);
    return found;
  }

  #locate(given: JsonObject): { kind: Kind; object: ApiObject; old?: ApiObject } {
    const object = copyOf(given) as ApiObject;
    const kind = this.kindOf(`${object.kind}.${groupOf(object.apiVersion)}`);
    const metadata: Metadata & { generateName?: string } = object.metadata;
    metadata.name ??= `${metadata.generateName}${this.#store.keyspace.revision.toString(36)}`;
    if (kind.namespaced) metadata.namespace ||= 'default';
    else delete metadata.namespace;
    return { kind, object, old: this.#store.find(kind.table, metadata.name, metadata.namespace) };
  }

  #write(kind: Kind, given: ApiObject, old?: ApiObject, managers?: Record<string, JsonObject>): ApiObject {
    const { name, namespace, resourceVersion = old?.metadata.resourceVersion } = given.metadata;
    if (namespace !== undefined) this.#stored(this.kindOf('Namespace'), namespace);
    if (old && resourceVersion !== old.metadata.resourceVersion)
      throw new ApiError(
        409,
        `Operation cannot be fulfilled on ${kind.plural} "${name}": the object has been modified`,
      );
    const object = admit(kind, { ...given, apiVersion: apiVersionOf(kind) }, old, this.user);
    return this.#store.save(kind.table, object, managers);
  }
}

export function connectApi(from: Host, credentials: Credentials): Api {
  return new Api(openConnection(from, credentials));
}
