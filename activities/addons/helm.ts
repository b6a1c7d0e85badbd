/** Real Helm, as a job on a control plane, so that a worker's death never leaves a release half made. */
import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { Chart } from '../../cluster/addons/addon.ts';
import { installScript, isArchive, uninstallScript, type HelmRun } from '../../cluster/addons/helm-script.ts';
import { refOf } from '../../cluster/addons/objects.ts';
import type { AddonsSpec } from '../../cluster/addons/table.ts';
import { TOOLS } from '../../cluster/addons/tools.ts';
import { canonical } from '../../cluster/json.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { at } from '../../cluster/settings.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { kubectl, type Api } from '../api/kubectl.ts';
import { depotFor } from '../bundle/depot.ts';
import { downloaderOn } from '../host/downloads.ts';
import { forgetJob, JobFailed, runJob } from '../host/jobs.ts';
import { tail, type Remote } from '../remote.ts';
import { notYet, until, type Session } from '../session.ts';
import { deleteObjects } from './objects.ts';
import { revisionsOf, type ReleaseName } from './releases.ts';
import type { Helm, Site } from './site.ts';
import { unpackTool } from './tools.ts';

type Setup = Pick<AddonsSpec, 'helm' | 'proxy'>;

/** Any other failure lies in the chart or its values, and trying again would only run its hooks again. */
const PASSING =
  /connection re(fused|set)|i\/o timeout|handshake timeout|EOF|failed calling webhook|etcdserver|unable to handle|no matches for kind|being terminated|: (429|50\d)\b/;

/** The one that people use, if Keelson put it there, else one in the cache that goes when the operation is done. */
async function programOn(
  session: Session,
  host: Remote,
  { helm, proxy }: Setup,
): Promise<Pick<HelmRun, 'helm' | 'major'>> {
  const installed = `${session.cluster.binDir}/helm`;
  const stamp = sh`[[ ! -x ${installed} ]] || head -n 1 ${`${KEELSON.programs}/helm`} 2>/dev/null || true`;
  const has = (await host.read('look for Helm', stamp)).trim();
  const version = helm.version ?? (has || TOOLS.helm.defaultVersion(''));
  const path = has === version ? installed : `${KEELSON.downloads}/helm-${version}`;
  if (path !== installed) await unpackTool(downloaderOn(session, host, proxy), helm, version, path);
  return { helm: path, major: parseInt(version, 10) };
}

/** Helm refuses a release whose last revision is pending, for ever if the Helm that made it was cut off. */
async function clearPending(session: Session, api: Api, name: ReleaseName, wasOurs: boolean): Promise<void> {
  await until(session, `another Helm to finish with ${name.release}`, async () => {
    const pending = await revisionsOf(api, name, 'status in (pending-install,pending-upgrade,pending-rollback)');
    const oldest = Date.now() - (session.cluster.rollout.healthTimeoutSeconds - 5) * 1000;
    if (!wasOurs && pending.some((one) => Date.parse(String(at(one, 'metadata', 'creationTimestamp'))) > oldest)) {
      notYet('Its last revision is pending.');
    }
    await deleteObjects(api, pending.map(refOf));
  });
}

export function helmOn(session: Session, api: Api, setup: Setup, fetch: Site['fetch']): Helm {
  const { cluster, lease } = session;

  async function run(
    what: string,
    name: ReleaseName,
    script: (host: Remote, run: HelmRun) => Script | Promise<Script>,
  ): Promise<void> {
    const host = await api.controlPlane();
    // The key is the operation's own, so that no other takes this one's result for its own.
    const key = `helm-${createHash('sha256')
      .update(canonical([what, lease]))
      .digest('hex')
      .slice(0, 16)}`;
    const folder = `/run/keelson-${key}`;
    const prepare = async (last: string): Promise<Script> => {
      await clearPending(session, api, name, last !== 'none');
      return script(host, {
        ...(await programOn(session, host, setup)),
        folder,
        kubeconfig: KUBERNETES.adminKubeconfig,
        kubectl: kubectl(cluster, []),
        timeoutSeconds: cluster.rollout.healthTimeoutSeconds,
        validateCertificates: cluster.downloadOptions.validateCertificates,
        proxy: setup.proxy,
      });
    };
    await runJob(host, { key, what, prepare }).catch(async (error: unknown) => {
      if (!(error instanceof JobFailed)) throw error;
      await clearPending(session, api, name, true);
      await host.change("clear Helm's job away", sh`${forgetJob(key)}; rm -rf ${folder}`);
      // The log holds earlier attempts too.
      throw error.message.includes('it was cut off') || PASSING.test(tail(error.message, 3))
        ? error
        : new NeedsPerson(error.message);
    });
    await host.change("clear Helm's job away", sh`rm -rf ${`${KEELSON.jobs}/${key}`}`);
  }

  return {
    install: (chart: Chart) =>
      run(`install the chart of ${chart.namespace}/${chart.release}`, chart, async (host, helmRun) => {
        const depot = await depotFor(downloaderOn(session, host, setup.proxy));
        const stdin = isArchive(chart)
          ? await fetch({ url: chart.chart, digest: chart.digest })
          : depot && (await buffer(depot.read(await depot.chart(chart))));
        if (stdin === undefined) return installScript(helmRun, chart);
        await host.change('copy a chart', sh`umask 077; mkdir -p ${helmRun.folder}; cat >${helmRun.folder}/chart.tgz`, {
          stdin,
        });
        return installScript(helmRun, { ...chart, chart: 'chart.tgz', repository: undefined });
      }),
    uninstall: (name) =>
      run(`uninstall ${name.namespace}/${name.release}`, name, (_host, helmRun) => uninstallScript(helmRun, name)),
  };
}
