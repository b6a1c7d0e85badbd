/** What `--help` shows under each command, by the command's words. */
const EXAMPLES: Record<string, string[]> = {
  '': ['init prod', 'plan -i prod/hosts.ini', 'apply -i prod/hosts.ini', 'upgrade --help'],
  init: ['init prod'],
  inventory: ['inventory -i prod --json', 'inventory -i prod --explain kube_version'],
  validate: ['validate -i prod --vault-password-file ~/.vault-pass'],
  plan: ['plan -i prod', 'plan -i prod -e kube_version=1.34.3 --json'],
  apply: ['apply -i prod', 'apply -i prod --limit kube_node --yes'],
  install: ['install -i prod -u ubuntu --private-key ~/.ssh/prod'],
  scale: ['scale -i prod --limit node7'],
  remove: ['remove node4 node5 -i prod'],
  upgrade: ['upgrade -i prod --to 1.34.3', 'upgrade -i prod --limit kube_control_plane --detach'],
  reset: ['reset -i test'],
  status: ['status -i prod'],
  kubeconfig: ['kubeconfig -i prod > admin.conf'],
  backup: ['backup -i prod'],
  restore: ['restore -i prod'],
  history: ['history -i prod'],
  watch: ['watch -i prod'],
  approve: ['approve -i prod', 'approve --workflow-id prod-1.34 --by ops --sign-with ~/.ssh/id_ed25519'],
  reject: ['reject -i prod --reason "not before Monday"'],
  pause: ['pause -i prod'],
  resume: ['resume -i prod', 'resume node4 -i prod'],
  skip: ['skip node4 -i prod'],
  cancel: ['cancel -i prod'],
  unlock: ['unlock -i prod'],
  serve: ['serve'],
  worker: ['worker'],
  slack: ['slack'],
  'certs status': ['certs status -i prod'],
  'certs renew': ['certs renew -i prod --force'],
  'certs schedule': ['certs schedule -i prod'],
  'certs rotate-ca': ['certs rotate-ca -i prod'],
  'bundle list': ['bundle list -i prod --arch amd64,arm64', 'bundle list prod.tar'],
  'bundle create': ['bundle create prod.tar -i prod --to 1.34.3'],
  'fleet upgrade': ['fleet upgrade fleet.yml --to 1.34.3'],
  'fleet status': ['fleet status fleet.yml'],
  completion: ['completion bash > ~/.local/share/bash-completion/completions/keelson'],
};

export function examplesOf(words: string): string {
  const lines = (EXAMPLES[words] ?? []).map((example) => `\n  keelson ${example}`);
  return lines.length > 0 ? `\nExamples:${lines.join('')}` : '';
}
