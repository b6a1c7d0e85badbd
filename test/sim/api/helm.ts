/** Helm, for archives. As the real one, it leaves a pending revision if it is cut off. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { toText } from '../disk.ts';
import { readKubeconfig } from '../kubeadm/kubeconfig.ts';
import { documentsIn, fail, Failure, Run } from '../kubeadm/run.ts';
import { NotSimulated, type Call } from '../program.ts';
import { complain, tool, type Options } from '../tools/options.ts';
import { renderChart, type Rendered } from './chart.ts';
import { connectApi, type Api } from './client.ts';
import { ApiError, type ApiObject } from './objects.ts';
import { decoded } from './server.ts';

interface Revision {
  version: number;
  manifest: string;
  chart: Pick<Rendered, 'metadata'>;
  info: { status: string };
}

const OWNER = 'meta.helm.sh/release-name';

const isKept = (object?: ApiObject): boolean => object?.metadata.annotations?.['helm.sh/resource-policy'] === 'keep';

class Release {
  constructor(
    readonly call: Call,
    readonly name: string,
    readonly namespace: string,
  ) {}

  get api(): Api {
    const { host, env } = this.call;
    return connectApi(host, readKubeconfig(host.disk, env.KUBECONFIG ?? '') ?? fail('Kubernetes cluster unreachable'));
  }

  /** Oldest first. */
  history(): Revision[] {
    return this.api
      .list('Secret', { namespace: this.namespace, labels: `owner=helm,name=${this.name}` })
      .map((one) => JSON.parse(gunzipSync(Buffer.from(decoded(one, 'release'), 'base64')).toString()) as Revision)
      .sort((a, b) => a.version - b.version);
  }

  secretOf({ version }: Revision): string {
    return `sh.helm.release.v1.${this.name}.v${version}`;
  }

  /** Helm can be cut off after each. */
  async record(revision: Revision, status: string): Promise<void> {
    const { name, namespace } = this;
    const labels = { owner: 'helm', name, status, version: String(revision.version) };
    const release = gzipSync(JSON.stringify({ ...revision, name, namespace, info: { status } })).toString('base64');
    this.api.put({
      ...{ apiVersion: 'v1', kind: 'Secret', type: 'helm.sh/release.v1', stringData: { release } },
      metadata: { name: this.secretOf(revision), namespace, labels },
    });
    await new Run(this.call).pause(this.call.host.world.lagMs / 4);
  }

  objectsOf(revision?: Revision): ApiObject[] {
    const metadata = { namespace: this.namespace };
    return documentsIn(revision?.manifest ?? '').map((one) => merge({ metadata }, one) as ApiObject);
  }

  live({ kind, metadata }: ApiObject): ApiObject | undefined {
    return this.api.find(kind, metadata.name, metadata.namespace);
  }

  remove(object: ApiObject): void {
    if (this.live(object)) this.api.delete(object.kind, object.metadata.name, object.metadata.namespace);
  }
}

async function upgrade(release: Release, options: Options): Promise<void> {
  const { call, name, namespace } = release;
  const history = release.history();
  const last = history.at(-1);
  if (last?.info.status.startsWith('pending')) fail('another operation (install/upgrade/rollback) is in progress');
  const deployed = history.findLast(({ info }) => info.status === 'deployed');
  if (last?.info.status === 'uninstalling' && !deployed) fail(`UPGRADE FAILED: "${name}" has no deployed releases`);
  const values = JSON.parse(toText(call.read(options.get('values') ?? ''))) as JsonObject;
  const archive = call.read(options.operands[2] ?? '');
  const { metadata, manifest } = await renderChart(archive, { Name: name, Namespace: namespace }, values);
  call.signal.throwIfAborted();
  const next = { version: (last?.version ?? 0) + 1, manifest, chart: { metadata }, info: { status: '' } };
  const wanted = release.objectsOf(next);
  const foreign = wanted
    .map((one) => release.live(one))
    .find((one) => one && one.metadata.annotations?.[OWNER] !== name);
  if (foreign)
    fail(`${foreign.kind} "${foreign.metadata.name}" exists and cannot be imported into the current release`);
  if (!release.api.find('Namespace', namespace))
    release.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });

  await release.record(next, last ? 'pending-upgrade' : 'pending-install');
  const marks = { metadata: { annotations: { [OWNER]: name }, labels: { 'app.kubernetes.io/managed-by': 'Helm' } } };
  for (const object of wanted) release.api.apply(merge(object, marks), 'helm');
  await new Run(call).pause(call.host.world.lagMs / 4);
  for (const old of release.objectsOf(deployed ?? last)) {
    const stays = wanted.some((one) => one.kind === old.kind && one.metadata.name === old.metadata.name);
    if (!stays && !isKept(release.live(old))) release.remove(old);
  }
  if (deployed) await release.record(deployed, 'superseded');
  await release.record(next, 'deployed');
}

async function uninstall(release: Release): Promise<void> {
  const history = release.history();
  const last = history.at(-1) ?? fail(`uninstall: Release not loaded: ${release.name}: release: not found`);
  await release.record(last, 'uninstalling');
  for (const object of release.objectsOf(last)) if (!isKept(object)) release.remove(object);
  await new Run(release.call).pause(release.call.host.world.lagMs / 4);
  for (const revision of history) release.api.delete('Secret', release.secretOf(revision), release.namespace);
}

function status(release: Release): void {
  release.call.out(`STATUS: ${release.history().at(-1)?.info.status ?? fail('release: not found')}\n`);
}

const VERBS: Record<string, (release: Release, options: Options) => unknown> = { upgrade, uninstall, status };

export const helm = tool(
  'helm namespace= timeout= install create-namespace reset-values values= server-side= force-conflicts skip-crds',
  async (call, options) => {
    const [verb = '', name = ''] = options.operands;
    if (!VERBS[verb]) throw new NotSimulated(`helm ${verb}`);
    try {
      await VERBS[verb](new Release(call, name, options.get('namespace') ?? 'default'), options);
      return 0;
    } catch (error) {
      if (!(error instanceof Failure || error instanceof ApiError)) throw error;
      return complain(call, `Error: ${error.message}`);
    }
  },
);
