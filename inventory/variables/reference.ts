import type { Json } from '../../cluster/json.ts';
import { KUBESPRAY_NAMES } from '../kubespray/names.ts';
import { LOGIN_VARIABLES } from '../login/variables.ts';
import { FIXED, REMOVED, WITHOUT_EFFECT } from './others.ts';
import { SECTIONS, VARIABLES } from './table.ts';
import type { Consumer, Variable } from './variable.ts';

const INTRODUCTION = `# Variables

<!-- Written by \`npm run docs:variables\` from inventory/variables/. Do not edit. -->

Keelson reads Kubespray's and ansible-kubeadm's variables, and a few of its own that start with \`keelson_\`. Either
tool's variables work in any inventory, but the defaults are those of the tool that it was written for. An inventory
counts as ansible-kubeadm's when it has the group \`kube_workers\` and no \`kube_node\`, or sets \`kube_cp_group\` or
\`kube_worker_group\`. \`keelson validate\` says which it took.

- Where a row shows no default for a flag or a field, the program's own default holds.
- An empty or null value counts as unset. \`"true"\`, \`yes\` and \`v1.33.4\` mean what they seem to.
- A setting of the whole cluster, such as a version or a range, must not differ between hosts.
- A variable that is not on this page belongs to a feature that Keelson lacks, steers a playbook, or is your own.
  One that is a slip of the finger away from a name on this page is refused.
- A secret can be a reference, \`{env: NAME}\`, \`{file: PATH}\` or \`{aws: ID}\`. Secrets, passwords in URLs and free text from a vault
  stay out of workflow histories. Names, addresses, ranges, versions, paths, numbers and switches do not, even from a
  vault, because plans are made of them.`;

const HOOKS = `A hook's files are in \`<kubeadm_plugins_dir>/<plugin>/<hook>/\`, in \`<kubeadm_hooks_dir>/kubeadm.<hook>.d/\`, or listed
in its variable, and run in that order. Executables run on the host. \`.yml\` and \`.yaml\` files are Ansible tasks, and
need \`ansible-playbook\` on the worker. The two \`proxy_upgrade_haproxy\` hooks never run, and get a warning: Keelson
has no proxy in Docker to move away from.`;

const LACKING = `\`keelson validate\` warns about each of these that is on, and operations refuse it. While a feature is off, its other
variables have no effect.`;

const NOTES: Partial<Record<string, string>> = { Hooks: HOOKS, 'Features that Keelson lacks': LACKING };

const CONSUMERS: Record<Consumer, [name: string, prefix: string]> = {
  apiServer: ['API server', '--'],
  controllerManager: ['Controller manager', '--'],
  scheduler: ['Scheduler', '--'],
  etcd: ['etcd', '--'],
  kubelet: ['KubeletConfiguration', ''],
  kubeProxy: ['KubeProxyConfiguration', ''],
  containerd: ["containerd's CRI plugin", ''],
  kubeadm: ['ClusterConfiguration', ''],
};

function code(value: Json): string {
  return `\`${typeof value === 'string' && value !== '' ? value : JSON.stringify(value)}\``;
}

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return ['<!-- prettier-ignore -->', ...[headings, headings.map(() => '---'), ...rows].map(line)].join('\n');
}

function defaultOf({ defaults }: Variable): string {
  const [kubespray, other] = [defaults.kubespray, defaults['ansible-kubeadm']].map((value) =>
    value === undefined ? 'none' : code(value),
  );
  if (kubespray === other) return kubespray === 'none' ? '' : `${kubespray}`;
  return `${kubespray} (ansible-kubeadm: ${other})`;
}

function effectOf({ about, sets = {}, when, built, secret }: Variable): string {
  const targets = Object.entries(sets).map(([consumer, target]) => {
    const [name, prefix] = CONSUMERS[consumer as Consumer];
    return `${name}: ${code(prefix + target)}.`;
  });
  const limits = [
    when && `Only with ${code(when)}.`,
    built && `Keelson has only ${built.map(code).join(', ')}.`,
    secret === true && 'A secret.',
  ];
  return [about, ...targets, ...limits].filter(Boolean).join(' ');
}

function refusedWithoutAdvice(): string[] {
  const listed = new Set([...VARIABLES.keys(), ...Object.keys(FIXED), ...Object.values(WITHOUT_EFFECT).flat()]);
  return [...KUBESPRAY_NAMES]
    .filter(([name, feature]) => feature === 'core' && !listed.has(name))
    .map(([name]) => name);
}

/** The text of docs/variables.md. */
export function referencePage(): string {
  const sections = Object.entries(SECTIONS).flatMap(([heading, rows]) => [
    `## ${heading}`,
    NOTES[heading] ?? [],
    table(
      ['Variable', 'Takes', 'Default', 'Effect'],
      Object.entries<Variable>(rows).map(([name, row]) => [
        code(name),
        row.kind.expects,
        defaultOf(row),
        effectOf(row),
      ]),
    ),
  ]);
  const blocks = [
    INTRODUCTION,
    '## Logging in',
    table(
      ['Variable', 'Effect'],
      LOGIN_VARIABLES.map(({ name, description }) => [code(name), description]),
    ),
    ...sections,
    '## Without effect',
    Object.entries(WITHOUT_EFFECT)
      .map(([reason, names]) => `- ${reason} ${names.map(code).join(', ')}.`)
      .join('\n'),
    'A variable that Kubespray has dropped has no effect either, and gets a warning unless a sample had that value.',
    '## No choice',
    "These may keep Kubespray's default, or the value of any release's sample.",
    table(
      ['Variable', 'Also accepted', 'Another value gets', 'What to do'],
      Object.entries(FIXED).map(([name, { accepts = [], harmless, remedy }]) => [
        code(name),
        accepts.map(code).join(', '),
        harmless ? 'a warning' : 'an error',
        remedy,
      ]),
    ),
    `Another value is also an error for ${refusedWithoutAdvice().map(code).join(', ')}.`,
    '## Removed',
    table(
      ['Variable', 'What to do'],
      Object.entries(REMOVED).map(([name, remedy]) => [code(name), remedy]),
    ),
  ];
  return `${blocks.flat().join('\n\n')}\n`;
}
