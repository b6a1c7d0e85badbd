import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { CALICO_MODULES } from '../../../cluster/addons/calico/index.ts';
import type { CalicoInput } from '../../../cluster/addons/calico/settings.ts';
import { issue, nameOf } from '../../../cluster/addons/calico/x509.ts';
import { listAt } from '../../../cluster/addons/patch.ts';
import { wishOf } from '../../../cluster/addons/render.ts';
import type { Json, JsonObject } from '../../../cluster/json.ts';
import { asked, type RenderSetting } from '../rendered.ts';

export const { calico } = CALICO_MODULES;

/** The version is that of the manifests at hand. */
export const CALICO = { kube_network_plugin: 'calico', calico_version: '3.31.7' };
export const BIRD = { ...CALICO, calico_network_backend: 'bird', calico_vxlan_mode: 'Never' };
export const ETCD = { ...CALICO, calico_datastore: 'etcd', etcd_deployment_type: 'kubeadm' };

/** What the module is given, for the parts of it that need no manifest. */
export async function inputOf(vars: object, setting: RenderSetting = {}): Promise<CalicoInput> {
  const { addons, around } = await asked({ ...CALICO, ...vars }, setting);
  const { live = [], installed = ['calico'], files = {} } = setting;
  const addon = addons.wanted.find(({ name }) => name === 'calico')!;
  return { ...wishOf(addon, around), live, installed, files } as CalicoInput;
}

export function etcdAuthorityFiles(
  key: KeyObject = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey,
): Record<string, string> {
  return {
    '/etc/kubernetes/pki/etcd/ca.crt': issue(
      { key, name: nameOf('etcd-ca') },
      { commonName: 'etcd-ca', key, use: 'authority' },
    ),
    '/etc/kubernetes/pki/etcd/ca.key': key.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

export function containerOf(workload: JsonObject | undefined, name: string): JsonObject {
  const all = ['initContainers', 'containers'].flatMap((list) => listAt(workload, 'spec', 'template', 'spec', list));
  return all.find((one) => one.name === name) ?? {};
}

export function variablesOf(container: JsonObject): Record<string, Json | undefined> {
  return Object.fromEntries(listAt(container, 'env').map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
}

export function resource(kind: string, name: string, spec: JsonObject): JsonObject {
  return { apiVersion: 'crd.projectcalico.org/v1', kind, metadata: { name }, spec };
}
