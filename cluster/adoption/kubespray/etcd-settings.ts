/** Kubespray's `/etc/etcd.env` is edited in place, so that what the inventory does not explain stays in it. */

const ASSIGNMENT = /^[ \t]*(\w+)=(.*?)[ \t\r]*$/;

/** etcd reads these only while it has no data. */
const FOR_BOOTSTRAP = /^ETCD_INITIAL_CLUSTER(_TOKEN|_STATE)?$/;

/** Kubespray gives these to the main store alone. */
const NOT_FOR_EVENTS = /^(ETCDCTL_\w+|ETCD_(LOG_LEVEL|MAX_SNAPSHOTS|MAX_WALS))$/;

/** etcd's own defaults, of those that Kubespray writes out. */
const DEFAULTS: Record<string, string> = {
  ETCD_LOG_LEVEL: 'info',
  ETCD_MAX_REQUEST_BYTES: '1572864',
  ETCD_MAX_SNAPSHOTS: '5',
  ETCD_MAX_WALS: '5',
  ETCD_METRICS: 'basic',
  ETCD_PROXY: 'off',
  ETCD_QUOTA_BACKEND_BYTES: '2147483648',
};

function unquoted(value: string): string {
  if (/^'.*'$/.test(value)) return value.slice(1, -1);
  return /^".*"$/.test(value) ? value.slice(1, -1).replace(/\\(["\\`$])/g, '$1') : value;
}

/** As systemd reads it: the last of a name wins. */
export function variablesIn(text: string): Map<string, string> {
  const assignments = text.split('\n').map((line) => ASSIGNMENT.exec(line));
  return new Map(assignments.flatMap((match) => (match ? [[match[1] ?? '', unquoted(match[2] ?? '')]] : [])));
}

/** Ansible writes `True`, and the order of URLs means nothing. */
function meaningOf(name: string, value = DEFAULTS[name]): string | undefined {
  if (name.endsWith('_URLS')) return value?.split(',').sort().join();
  return value?.replace(/^(true|false)$/i, (truth) => truth.toLowerCase());
}

export function agrees(name: string, a: string | undefined, b: string | undefined): boolean {
  return meaningOf(name, a) === meaningOf(name, b);
}

/** `live` with the wanted settings, and without those that Keelson no longer asks for. It is `live` if that is so. */
export function revisedSettings(wantedText: string, appliedText: string, live: string, events: boolean): string {
  const [wanted, applied, found] = [variablesIn(wantedText), variablesIn(appliedText), variablesIn(live)];
  const neverHad = (name: string): boolean =>
    events && NOT_FOR_EVENTS.test(name) && !found.has(name) && wanted.get(name) === applied.get(name);
  const changing = [...new Set([...wanted.keys(), ...applied.keys()])].filter(
    (name) => !agrees(name, wanted.get(name), found.get(name)) && !neverHad(name),
  );
  if (changing.every((name) => FOR_BOOTSTRAP.test(name))) return live;
  const isChanging = (line: string): boolean => changing.includes(ASSIGNMENT.exec(line)?.[1] ?? '');
  const staying = live.trimEnd().split('\n');
  return [...staying.filter((line) => !isChanging(line)), ...wantedText.split('\n').filter(isChanging), ''].join('\n');
}

/** The settings in `live` that Keelson did not ask for, and that change what etcd does. */
export function unexplainedSettings(appliedText: string, live: string): string[] {
  const applied = variablesIn(appliedText);
  return [...variablesIn(live)]
    .filter(([name]) => !applied.has(name) && !FOR_BOOTSTRAP.test(name) && !name.startsWith('ETCDCTL_'))
    .filter(([name, value]) => !agrees(name, value, undefined))
    .map(([name]) => name);
}
