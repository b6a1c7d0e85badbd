// Writes names.data.ts from a clone of Kubespray: npx tsx inventory/kubespray/extract.ts CLONE COMMIT
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { parseDocument } from 'yaml';
import { isObject, type Json, type JsonObject } from '../../cluster/json.ts';
import { likeness } from './likeness.ts';

const [clone = '.', commit = 'HEAD'] = process.argv.slice(2);

/** Each feature, by the paths of the files that run only for it, and by its variables' names. The first match counts. */
const FEATURES: [feature: string, paths: RegExp, names?: RegExp][] = [
  ['calico', /calico/, /^(calico|typha)/],
  ['cilium', /cilium/, /cilium/],
  ['other networks', /network_plugin\/(?!cni\/)|win_nodes/, /^(flannel|kube_ovn|kube_router|multus)_/],
  ['kube-vip', /kube-vip/, /^kube_vip_/],
  ['node-local DNS', /nodelocaldns/, /^nodelocaldns_/],
  ['DNS autoscaler', /dns-autoscaler/, /^dnsautoscaler_/],
  ['host resolver', /resolvconf|resolved|dhclient|networkmanager-dns/],
  ['time synchronisation', /ntp|chrony/, /^ntp_/],
  [
    'other runtimes',
    /container-engine\/(cri-|crun|gvisor|kata|skopeo|youki)|docker|container_runtimes/,
    /^(cri_dockerd|crio|crun|docker|gvisor|kata|youki)_/,
  ],
  ['tools', /container-engine\/(crictl|nerdctl)/, /^(crictl|helm|nerdctl|skopeo|yq)_/],
  [
    'clouds',
    /csi_driver|external_cloud|persistent_volumes|snapshots|cloud-credentials/,
    /(^|_)csi_|^(openstack|upcloud|snapshot_controller)_/,
  ],
  [
    'add-ons',
    /kubernetes-apps\/(?!ansible|cluster_roles|kubelet-csr|defaults)|helm-apps/,
    /^(alb|argocd|cert_manager|gateway_api|ingress|local_(path|volume)|metallb|metrics_server|nvidia|prometheus_operator|registry)_/,
  ],
  ['playbooks', /^roles\/(reset|recover_control_plane|remove.node|bastion-ssh-config|download|validate_inventory)\//],
];

/** Ansible's own. */
const RESERVED = /^(ansible_|_|inventory_|group_names$|playbook_dir$)/;

function git(...args: string[]): string {
  return execFileSync('git', ['-C', clone, ...args], { encoding: 'utf8', maxBuffer: 1 << 28 });
}

function filesAt(revision: string, pattern: RegExp): [path: string, content: string][] {
  const paths = git('ls-tree', '-r', '--name-only', revision).split('\n');
  return paths.filter((path) => pattern.test(path)).map((path) => [path, git('show', `${revision}:${path}`)]);
}

function variablesIn(content: string): [string, Json][] {
  const variables = parseDocument(content, { version: '1.1', uniqueKeys: false }).toJS() as Json;
  return isObject(variables) ? Object.entries(variables) : [];
}

/** The variables that Jinja expressions and tasks' conditions read. */
function namesReadBy(content: string): Set<string> {
  const code = content.replace(/^\s*#.*$/gm, '');
  const conditions = /^( *)(?:- )?(?:when|that|until|failed_when|changed_when):(.*(?:\n\1 +.*)*)/gm;
  const expressions = [
    ...(code.match(/\{\{[^]*?\}\}|\{%[^]*?%\}/g) ?? []),
    ...[...code.matchAll(conditions)].map(([, , condition = '']) => condition),
  ];
  const name = /(?<![\w.]|\|\s*|\bis\s+(not\s+)?)[a-zA-Z]\w*\b(?!\s*\(|=[^=])/g;
  return new Set(expressions.flatMap((expression) => expression.replace(/'[^']*'|"[^"\n]*"/g, '').match(name) ?? []));
}

/** What tasks and templates define for themselves, which no inventory can override. */
function namesBoundBy(content: string): string[] {
  const blocks = [...content.matchAll(/^( *)(?:- )?(?:ansible\.builtin\.)?(?:set_fact|vars):.*((?:\n\1 +.*|\n$)*)/gm)];
  const keys = blocks.flatMap(([, , block = '']) => [...block.matchAll(/^ +(\w+):/gm)]);
  const others = content.matchAll(/(?:register:|loop_var:|index_var:|\bset|\bfor(?: \w+,)?) *(\w+)/g);
  return [...keys, ...others].map(([, name = '']) => name);
}

const ROLE_FILES = /^(roles|playbooks)\/(?!.*molecule).*\.(ya?ml|j2)$/;
const DEFAULTS = /^roles\/.*\/defaults\/.*\.ya?ml$/;
const SAMPLE = /^inventory\/sample\/group_vars\/.*\.ya?ml$/;

const files = filesAt(commit, ROLE_FILES);
const defaults = new Map(files.filter(([path]) => DEFAULTS.test(path)).flatMap(([, content]) => variablesIn(content)));
const internal = new Set(
  files.flatMap(([path, content]) =>
    /\/vars\//.test(path) ? variablesIn(content).map(([name]) => name) : namesBoundBy(content),
  ),
);

const readers = new Map<string, Set<string>>();
const readBy = (name: string): Set<string> => readers.get(name) ?? readers.set(name, new Set()).get(name)!;
for (const [path, content] of files.filter(([path]) => !DEFAULTS.test(path))) {
  const feature = FEATURES.find(([, pattern]) => pattern.test(path))?.[0] ?? 'core';
  for (const name of namesReadBy(content)) readBy(name).add(feature);
}
// Whoever reads a variable also reads what its default is made from.
for (let round = 0; round < 5; round++) {
  for (const [name, value] of defaults) {
    const text = JSON.stringify(value).replaceAll('\\"', '"').replaceAll('\\n', ' ');
    for (const inner of namesReadBy(text)) for (const feature of readBy(name)) readBy(inner).add(feature);
  }
}

const usual = new Map<string, Set<string>>();
const remember = ([name, value]: [string, Json]): unknown =>
  usual.set(name, (usual.get(name) ?? new Set()).add(likeness(value)));
const documented = new Set<string>();
const releases = git('tag', '--list', 'v2.*').split('\n').filter(Boolean);
for (const [, content] of [...releases, commit].flatMap((revision) => filesAt(revision, SAMPLE))) {
  variablesIn(content).forEach(remember);
  for (const [, name = ''] of content.matchAll(/^#? ?([a-z]\w+_\w+):/gm)) documented.add(name);
}
const recent = releases.filter((tag) => /^v2\.(2[4-9]|[3-9]\d)\.0$/.test(tag));
for (const [, content] of recent.flatMap((tag) => filesAt(tag, DEFAULTS))) {
  for (const variable of variablesIn(content)) if (!defaults.has(variable[0])) documented.add(variable[0]);
}
[...defaults].forEach(remember);

const groups = new Map<string, string[]>();
for (const name of [...new Set([...defaults.keys(), ...documented, ...usual.keys(), ...readers.keys()])].sort()) {
  const offered = defaults.has(name) || documented.has(name) || usual.has(name);
  if (RESERVED.test(name) || (!offered && (internal.has(name) || !name.includes('_')))) continue;
  const features = [...readBy(name)].sort((a, b) => Number(a === 'playbooks') - Number(b === 'playbooks'));
  const named = FEATURES.find(([, , pattern]) => pattern?.test(name))?.[0];
  const isRead = features.length > 0 || defaults.has(name);
  const group = isRead ? (named ?? (features.includes('core') ? 'core' : (features[0] ?? 'core'))) : 'dropped';
  groups.set(group, [...(groups.get(group) ?? []), name]);
}

const isPlain = (value: Json): boolean =>
  /^("[^{]{1,80}"|[\w.-]+|\[\]|\{\})$/.test(JSON.stringify(value)) && value !== null;
const compared = ['core', 'dropped', 'playbooks']
  .flatMap((group) => groups.get(group) ?? [])
  .filter((name) => usual.has(name));
const data: JsonObject = {
  commit: git('rev-parse', '--short=8', commit).trim(),
  names: Object.fromEntries([...groups].sort().map(([group, names]) => [group, names.join(' ')])),
  usual: Object.fromEntries(compared.map((name) => [name, [...(usual.get(name) ?? [])].sort().join(' ')])),
  defaults: Object.fromEntries(
    [...defaults].filter(([name, value]) => isPlain(value) && !groups.get('clouds')?.includes(name)),
  ),
};
const header = '// Written by extract.ts. Do not edit.\n// prettier-ignore\n';
writeFileSync(new URL('names.data.ts', import.meta.url), `${header}export default ${JSON.stringify(data, null, 1)};\n`);
