/** One run of kubectl: its server, the objects that its arguments name, and its output. */
import { isObject, type Json, type JsonObject } from '../../../../cluster/json.ts';
import { at } from '../../../../cluster/settings.ts';
import { toBytes, toText } from '../../disk.ts';
import type { Credentials } from '../../kubeadm/kubeconfig.ts';
import { documentsIn } from '../../kubeadm/run.ts';
import { NotSimulated, type Call } from '../../program.ts';
import type { Options } from '../../tools/options.ts';
import { connectApi, type Api } from '../client.ts';
import { groupOf } from '../kinds.ts';
import { ApiError, itemsAt, type ApiObject } from '../objects.ts';

/** Without a name, all of its kind. */
export interface Target {
  kind: string;
  name?: string;
  namespace?: string;
}

export type Verb = (run: Invocation, operands: string[]) => void | Promise<void>;

function objectsIn(text: string): ApiObject[] {
  const isStream = /^(\{".*\}(\n|$))+$/.test(text);
  const documents = isStream
    ? text
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line) as JsonObject)
    : documentsIn(text);
  return documents.flatMap((one) => (one.kind === 'List' ? itemsAt(one, 'items') : [one])) as ApiObject[];
}

export function targetOf({ apiVersion, kind, metadata: { name, namespace } }: ApiObject): Target {
  return { kind: `${kind}.${groupOf(apiVersion)}`, name, namespace };
}

/** Fields, `[*]` and `[?(@.a=="b")]`. */
function followPath(root: Json, path: string): Json[] {
  const steps = [...path.matchAll(/\.(\w+)|\[\*\]|\[\?\(@\.(\w+)=="(\w+)"\)\]/gy)];
  if (steps.map(([step]) => step).join('') !== path) throw new NotSimulated(`The JSONPath ${path}`);
  return steps.reduce<Json[]>(
    (values, [, field, key, wanted]) =>
      field
        ? values.map((value) => at(value, field)).filter((value) => value !== undefined)
        : values.flat().filter((item) => !key || (isObject(item) && item[key] === wanted)),
    [root],
  );
}

export class Invocation {
  failed = false;
  api: Api;

  constructor(
    readonly call: Call,
    readonly options: Options,
    readonly credentials: Credentials,
  ) {
    this.api = connectApi(call.host, credentials);
  }

  get namespace(): string | undefined {
    return this.options.has('all-namespaces') ? undefined : (this.options.get('namespace') ?? 'default');
  }

  reconnect(): void {
    this.api = connectApi(this.call.host, this.credentials);
  }

  say(text: string): void {
    this.call.out(toBytes(`${text}\n`));
  }

  fail(text: string): void {
    this.failed = true;
    this.call.err(toBytes(`${text}\n`));
  }

  /** Those of `--filename`. */
  objects(): ApiObject[] {
    const { call } = this;
    const given = this.options.get('filename') ?? '';
    const isFolder = given !== '-' && call.host.disk.stat(call.path(given))?.kind === 'folder';
    const inFolder = (): string[] => [...call.host.disk.walk(call.path(given))].map(([path]) => path);
    const files = isFolder ? inFolder().filter((path) => /\.(ya?ml|json)$/.test(path)) : [given];
    return files.flatMap((file) => objectsIn(toText(call.read(file))));
  }

  targets(operands: string[]): Target[] {
    const { namespace } = this;
    if (this.options.has('filename')) return this.objects().map(targetOf);
    const [kinds = '', ...names] = operands;
    if (kinds.includes('/'))
      return operands.map((one) => ({ kind: one.split('/')[0]!, name: one.split('/')[1], namespace }));
    return kinds
      .split(',')
      .flatMap((kind) => (names.length > 0 ? names : [undefined]).map((name) => ({ kind, name, namespace })));
  }

  /** Goes on after an object that the server refuses. */
  each<T, R>(items: T[], step: (item: T) => R | R[]): R[] {
    return items.flatMap((item) => {
      try {
        return step(item);
      } catch (error) {
        if (!(error instanceof ApiError) || error.status === 500 || error.status === 403) throw error;
        if (error.status !== 404 || !this.options.has('ignore-not-found')) this.fail(messageOf(error));
        return [];
      }
    });
  }

  found(targets: Target[]): ApiObject[] {
    const query = { labels: this.options.get('selector'), fields: this.options.get('field-selector') };
    return this.each(targets, ({ kind, name, namespace }) =>
      name === undefined ? this.api.list(kind, { ...query, namespace }) : this.api.get(kind, name, namespace),
    );
  }

  /** `verb` is for a run without `--output`. */
  print(objects: ApiObject[], { asList = objects.length !== 1, verb = '' } = {}): void {
    const format = this.options.get('output');
    const whole = asList ? { apiVersion: 'v1', kind: 'List', items: objects } : objects[0];
    const path = /^jsonpath=\{(.*)\}$/.exec(format ?? '')?.[1];
    if (whole === undefined || (objects.length === 0 && this.options.has('ignore-not-found'))) return;
    if (format === 'json') return this.say(JSON.stringify(whole));
    if (path !== undefined) return this.call.out(toBytes(followPath(whole, path).map(String).join(' ')));
    if (format !== 'name' && format !== undefined) throw new NotSimulated(`kubectl --output=${format}`);
    for (const { apiVersion, kind, metadata } of objects) {
      const long = `${[kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join('.')}/${metadata.name}`;
      const row = [this.namespace ? '' : metadata.namespace, metadata.name, '1m'].filter(Boolean).join('   ');
      this.say(format ? long : verb ? `${long} ${verb}` : row);
    }
  }
}

export function messageOf({ status, reason, message }: ApiError): string {
  if (status === 0) return `Unable to connect to the server: ${message}`;
  if (status === 401) return 'error: You must be logged in to the server (Unauthorized)';
  return status === 400 ? `error: ${message}` : `Error from server (${reason}): ${message}`;
}
