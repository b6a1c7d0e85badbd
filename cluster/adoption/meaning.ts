/** Whether a setting that others wrote means what the inventory says, however each spells it. */
import { millisecondsIn } from '../durations.ts';
import { isObject, same, type Json } from '../json.ts';

/** Flags whose words have no order. */
const SETS =
  /^--(feature-gates|runtime-config|(en|dis)able-admission-plugins|etcd-servers(-overrides)?|controllers|node-labels)$/;

/** What the programs do when they are told nothing, for settings that inventories often spell out. */
const BY_DEFAULT: Record<string, Json> = {
  '--allocate-node-cidrs': false,
  '--anonymous-auth': true,
  '--election-timeout': 1000,
  '--enable-aggregator-routing': false,
  '--event-ttl': '1h',
  '--heartbeat-interval': 100,
  '--log-level': 'info',
  '--metrics': 'basic',
  '--node-cidr-mask-size': 24,
  '--node-cidr-mask-size-ipv4': 24,
  '--node-cidr-mask-size-ipv6': 64,
  '--node-monitor-period': '5s',
  '--profiling': true,
  '--request-timeout': '1m',
  '--service-account-lookup': true,
  '--service-node-port-range': '30000-32767',
  '--terminated-pod-gc-threshold': 12500,
  containerLogMaxFiles: 5,
  containerLogMaxSize: '10Mi',
  failSwapOn: true,
  imageGCHighThresholdPercent: 85,
  imageGCLowThresholdPercent: 80,
  'iptables.masqueradeAll': false,
  'iptables.masqueradeBit': 14,
  'iptables.syncPeriod': '30s',
  'ipvs.strictARP': false,
  'ipvs.syncPeriod': '30s',
  makeIPTablesUtilChains: true,
  maxPods: 110,
  metricsBindAddress: '127.0.0.1:10249',
  mode: 'iptables',
  nodeStatusUpdateFrequency: '10s',
  podPidsLimit: -1,
  protectKernelDefaults: false,
  readOnlyPort: 0,
  seccompDefault: false,
  serializeImagePulls: true,
  serverTLSBootstrap: false,
};

/** kubeadm writes these for what nobody has set. */
export function isBlank(value: Json | undefined): boolean {
  if (typeof value === 'object' && value !== null) return Object.values(value).every(isBlank);
  return !value || value === '0s' || value === '0';
}

function plain(value: Json): Json {
  if (Array.isArray(value)) return value.map(plain);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plain(inner)]));
  const text = String(value)
    .replace(/\b(True|False)\b/g, (word) => word.toLowerCase())
    .replace('unix:///var/run/', 'unix:///run/');
  const milliseconds = millisecondsIn(text);
  return milliseconds === undefined ? text : `${milliseconds}ms`;
}

export function sameMeaning(path: string[], wanted: Json, live: Json | undefined): boolean {
  const last = path.at(-1) ?? '';
  const name = last.startsWith('--') ? last : path.join('.');
  const unset = live === undefined || live === null || live === '' || live === '0s';
  if (unset && Object.hasOwn(BY_DEFAULT, name) && same(plain(wanted), plain(BY_DEFAULT[name] ?? null))) return true;
  if (live === undefined || live === null) return wanted === null || (typeof wanted === 'object' && isBlank(wanted));
  const words = (value: Json): string[] => [plain(value)].flat().join(',').split(/[,;#]/).sort();
  return SETS.test(name) ? same(words(wanted), words(live)) : same(plain(wanted), plain(live));
}

/** As a keyed command has them, whichever way they were written. */
export function flagsIn(words: string[]): Record<string, string> {
  const flags = words.flatMap((word, index) => {
    const [, name, given] = /^--?([^=-][^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1] ?? '-';
    return name === undefined ? [] : [[`--${name}`, given ?? (next.startsWith('-') ? 'true' : next)]];
  });
  return Object.fromEntries(flags) as Record<string, string>;
}
