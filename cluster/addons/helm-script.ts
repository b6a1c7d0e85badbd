/** What Helm runs with. Values and passwords are files in a folder of the run's own, and never arguments. */
import { sh, type Script } from '../shell.ts';
import type { Chart } from './addon.ts';

export interface HelmRun {
  /** The program. */
  helm: string;
  major: number;
  folder: string;
  kubeconfig: string;
  /** With its own options. */
  kubectl: Script;
  timeoutSeconds: number;
  validateCertificates: boolean;
  proxy: Record<string, string>;
}

export function isArchive({ chart, repository }: Chart): boolean {
  return repository === undefined && !chart.startsWith('oci://');
}

function preamble({ folder, kubeconfig }: HelmRun): Script {
  return sh`umask 077; mkdir -p ${folder}; cd ${folder}
discard() { rm -rf ${folder}; }; trap discard EXIT
export KUBECONFIG=${kubeconfig} HELM_CACHE_HOME=$PWD/cache HELM_CONFIG_HOME=$PWD HELM_DATA_HOME=$PWD/data HELM_REGISTRY_CONFIG=$PWD/registry.json`;
}

/** Leaves the chart in `chart.tgz`. The proxy is for this alone, and never for the API. */
function pull(
  { helm, proxy, validateCertificates }: HelmRun,
  { chart, repository, version, credentials }: Chart,
): Script {
  const options = [
    ...(version === undefined ? [] : [`--version=${version}`]),
    ...(validateCertificates ? [] : ['--insecure-skip-tls-verify']),
  ];
  const auth = credentials && Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64');
  const entry = { name: 'source', url: repository, ...credentials, insecure_skip_tls_verify: !validateCertificates };
  const fetch =
    repository === undefined
      ? sh`printf %s ${JSON.stringify({ auths: auth ? { [chart.split('/')[2] ?? '']: { auth } } : {} })} >registry.json
${helm} pull ${options} --destination pulled -- ${chart}`
      : sh`printf %s ${JSON.stringify({ repositories: [entry] })} >repositories.yaml
${helm} repo update source
${helm} pull ${options} --destination pulled -- ${`source/${chart}`}`;
  return sh`mkdir -p pulled
(
${Object.entries(proxy).map(([name, value]) => sh`export ${`${name}=${value}`}`)}
${fetch}
)
mv pulled/*.tgz chart.tgz`;
}

/** An archive must be in the folder already, as `chart.tgz`. */
export function installScript(run: HelmRun, chart: Chart): Script {
  const { helm, major, kubectl, timeoutSeconds } = run;
  const { release, namespace, values } = chart;
  const options = [
    ...['--install', '--create-namespace', '--reset-values', '--values=values.json'],
    ...[`--namespace=${namespace}`, `--timeout=${timeoutSeconds}s`],
    ...(major >= 4 ? ['--server-side=true'] : []),
  ];
  // Helm never upgrades the files in crds/. Here they follow the chart, unless somebody else has set what would change.
  // Those of subcharts may be switched off, so they stay Helm's. Helm 4 applies them as it installs, and must not
  // force them then.
  const manager = `--field-manager=${`keelson-crds-${namespace}-${release}`.slice(0, 128)}`;
  return sh`${preamble(run)}
${isArchive(chart) ? sh`` : pull(run, chart)}
printf %s ${JSON.stringify(values)} >values.json
mkdir -p unpacked; tar -xzf chart.tgz -C unpacked --no-same-owner --warning=no-timestamp
for definitions in unpacked/*/crds; do
  [[ -n $(find "$definitions" -regextype egrep -regex '.*\.(ya?ml|json)' 2>/dev/null) ]] || continue
  said=$(${kubectl} apply --server-side ${manager} --recursive --filename "$definitions" 2>&1) ||
    [[ $said == *'Apply failed with'* ]] || { echo "$said" >&2; exit 1; }
  ${kubectl} wait --for=condition=Established --timeout=30s --recursive --filename "$definitions" &>/dev/null || true
done
more=(${major >= 4 ? ['--force-conflicts'] : []})
if [[ -z $(find unpacked/*/charts -name crds -o -name '*.tgz' 2>/dev/null) ]]; then more+=(--skip-crds)
elif ! ${helm} status --namespace ${namespace} -- ${release} &>/dev/null; then more=(); fi
${helm} upgrade ${options} "\${more[@]}" -- ${release} chart.tgz >/dev/null`;
}

export function uninstallScript(run: HelmRun, { release, namespace }: Pick<Chart, 'release' | 'namespace'>): Script {
  return sh`${preamble(run)}
${run.helm} uninstall ${[`--namespace=${namespace}`, `--timeout=${run.timeoutSeconds}s`]} -- ${release}`;
}
