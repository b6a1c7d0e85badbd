/** The one-line names that Temporal's UI, the logs and the metrics give to workflows and activities. */

const PURPOSES: Record<string, string> = {
  applyCluster: 'Apply the inventory',
  backupCluster: 'Back up',
  inspectCertificates: 'List the certificates of',
  exportKubeconfig: 'Export a kubeconfig of',
  listBackups: 'List the backups of',
  removeNodes: 'Remove hosts from',
  renewCertificates: 'Renew the certificates of',
  reportDrift: 'Report the drift of',
  rotateCa: 'Rotate the CAs of',
  scheduleBackups: 'Schedule backups of',
  scheduleDriftReports: 'Schedule drift reports of',
  scheduleRenewal: 'Schedule renewals of',
};

/** Activities that run outside any step, and whose names do not say what they do. */
const ERRANDS: Record<string, string> = {
  inspect: 'inspect the cluster',
  postToSlack: 'post to Slack',
  readPolicy: 'read the approval policy',
  releaseLease: 'release the lease',
  survey: 'read the hosts and plan',
};

/** Where a host's name goes in a step's label, in the order in which they are tried. */
const PLACES: [RegExp, (host: string) => string][] = [
  [/(?<=^(drain|cordon|uncordon|reboot))$/, (host) => ` ${host}`],
  [/\b(the host|it)\b(?!')/, (host) => host],
  [/\bits\b/, (host) => `${host}'s`],
  [/(?<=^move) /, (host) => ` ${host} `],
  [/(?<=^join) /, (host) => ` ${host} to `],
  [/(?<=^wait until) (?=Ready)/, (host) => ` ${host} is `],
];

const MOST_BYTES = 200;

function words(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
}

function field(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

function text(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** The server refuses a summary of more than 400 bytes, which encryption and wide characters get nearer to. */
function oneLine(summary: string): string {
  let line = '';
  let bytes = 0;
  for (const character of summary.replace(/\s+/g, ' ')) {
    bytes += /[ !#-[\]-~]/.test(character) ? 1 : 6;
    if (bytes > MOST_BYTES) return `${line}…`;
    line += character;
  }
  return line;
}

/** Text that Markdown shows as it is. Outside code, the UI would turn a flag's two hyphens into a dash. */
export function literal(value: string): string {
  return value
    .replace(/\s+/g, ' ')
    .replace(/[\\`*[\]<>|~&]|(?<![a-z\d])_|_(?![a-z\d])/gi, '\\$&')
    .replace(/(?<= )--[a-z][a-z-]*(?![\w\\])/g, '`$&`');
}

/** A cluster goes by its inventory, since nearly every `cluster_name` is the same. The input may be anything. */
export function clusterIn(request: unknown): string | undefined {
  const sources = [field(request, 'inventory')].flat().flatMap((source) => {
    const repository = text(field(source, 'git'))?.replace(/\/\/[^/]*@/, '//');
    return text(source) ?? (repository ? [repository, text(field(source, 'path'))].filter(Boolean).join('//') : []);
  });
  return sources.length > 0 ? sources.join(',') : undefined;
}

/** What an activity's first argument, a scope, a spec or a request, says about where it works. */
export function placeOf(first: unknown): { cluster?: string; clusterId?: string; host?: string } {
  return {
    cluster: clusterIn(field(field(first, 'cluster'), 'origin') ?? first),
    clusterId: text(field(first, 'clusterId')),
    host: text(field(field(first, 'host'), 'name')),
  };
}

/** The label of an activity that no step surrounds. */
export function labelOf(activityType: string): string {
  return ERRANDS[activityType] ?? words(activityType);
}

export function stepSummary(label: string, host?: string): string {
  if (host === undefined) return oneLine(label);
  const place = PLACES.find(([pattern]) => pattern.test(label));
  return oneLine(place ? label.replace(place[0], () => place[1](host)) : `${label} on ${host}`);
}

/** Long paths are known by their ends. */
function shortened(name: string): string {
  return name.length > 70 ? `…${name.slice(-70)}` : name;
}

export function aboutWorkflow(type: string, input: unknown): { staticSummary: string } {
  const verb = words(type.replace(/Cluster$/, ''));
  const [view, to, by] = ['view', 'to', 'by'].map((name) => text(field(input, name)));
  const purpose = view ? `Show the ${view} of` : (PURPOSES[type] ?? verb.charAt(0).toUpperCase() + verb.slice(1));
  const parts = [purpose, shortened(clusterIn(input) ?? ''), to && `to ${to}`, by && `(${by})`];
  return { staticSummary: oneLine(literal(parts.filter(Boolean).join(' '))) };
}
