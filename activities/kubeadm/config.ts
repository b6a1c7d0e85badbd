import { externalEndpoint } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { clusterConfiguration, initConfiguration } from '../../cluster/render/kubeadm.ts';
import { kubeletConfig } from '../../cluster/render/kubelet-config.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { putPrivate } from '../host/files.ts';

export function kubeadm({ cluster }: NodeScope, ...args: string[]): Script {
  return sh`${`${cluster.binDir}/kubeadm`} ${args}`;
}

/** One of `kubeadm init`'s phases, under this control plane's own configuration. */
export function phase(scope: NodeScope, ...words: string[]): Script {
  return kubeadm(scope, 'init', 'phase', ...words, '--config', KUBERNETES.kubeadmConfig);
}

/** With no balancer it names this host as the endpoint, so that what is made from it needs no other. */
export function writeKubeadmConfig(scope: NodeScope, { machine }: Observation, keptNames: string[] = []): Script {
  const { cluster, host, release } = scope;
  const documents = [
    initConfiguration(scope, machine),
    clusterConfiguration(scope, externalEndpoint(cluster, [host]), keptNames),
    kubeletConfig(cluster, host, machine, release.kubernetes),
  ];
  return sh`${[makePatchFolder(scope), putPrivate(KUBERNETES.kubeadmConfig, toYaml(...documents))]}`;
}

/** kubeadm fails if the folder that it is given is not there. */
export function makePatchFolder({ cluster: { kubeadm } }: NodeScope): Script {
  const { mode, owner = 'root', group = 'root' } = kubeadm.patchDirAccess;
  return sh`install -d -m ${mode} -o ${owner} -g ${group} ${kubeadm.patchDir}`;
}

/** kubeadm writes a key before its public half. Cut off between the two, it stops at the key on every later run. */
export function dropLoneKeys({ cluster: { certDir } }: NodeScope): Script {
  return sh`for stem in ${certDir}/{ca,apiserver,apiserver-{etcd,kubelet}-client,front-proxy-{ca,client},etcd/{ca,server,peer,healthcheck-client},sa}; do
  [[ -e $stem.crt || -e $stem.pub ]] || rm -f "$stem.key"
done`;
}

/** Runs `script` with `scratch` mounted over `folder`, for its eyes only. That is how kubeadm is made to write elsewhere. */
export function diverted(folder: string, scratch: Script, script: Script): Script {
  return sh`unshare --mount --propagation private bash -euo pipefail -c ${sh`mount --bind "$1" ${folder}; ${script}`.source} keelson ${scratch}`;
}
