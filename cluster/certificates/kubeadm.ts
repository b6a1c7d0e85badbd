/** The scripts that have kubeadm sign things. They need no API, and next to nothing of the inventory. */
import { posix } from 'node:path';
import { refreshRootKubeconfig } from '../adoption/kubespray/root-kubeconfig.ts';
import { V1BETA3, V1BETA4 } from '../kubeadm-format.ts';
import { KEELSON, KUBERNETES } from '../layout.ts';
import { RUNTIMES } from '../runtimes/table.ts';
import type { NodeScope } from '../scope.ts';
import { SCRATCH } from '../scratch.ts';
import { sh, type Script } from '../shell.ts';
import { toYaml } from '../yaml.ts';
import { KUBEADM_CERTIFICATES } from './expiry.ts';

type Signer = Pick<NodeScope, 'cluster'> & { host: Pick<NodeScope['host'], 'nodeName'> };

/** The debt of a host whose certificates are newer than the processes that read them. */
export const RENEWAL_DEBT = 'certificates';
export const KUBELET_DEBT = 'kubelet-certificate';

/** During a rotation: the new CA, signed by the old. Served with the API's certificate, it satisfies clients of either. */
export const BRIDGE = `${KUBERNETES.pki}/ca-bridge.crt`;

const CONFIG = `${KUBERNETES.root}/signing.yaml`;
const SIGNING_FIELDS = ['certificateValidityPeriod', 'caCertificateValidityPeriod', 'encryptionAlgorithm'];

function signingConfig({ cluster, host }: Signer, apiVersion = V1BETA4): string {
  const known = apiVersion === V1BETA3 ? [] : SIGNING_FIELDS;
  const fields = Object.entries(cluster.kubeadm.clusterConfig).filter(([name]) => known.includes(name));
  return toYaml(
    {
      apiVersion,
      kind: 'InitConfiguration',
      // Nothing that is signed here takes this address. Without one, kubeadm would need a default route.
      localAPIEndpoint: { advertiseAddress: '192.0.2.1' },
      // Nor is the socket opened, whichever runtime the host has. Without one, kubeadm would look for it.
      nodeRegistration: { name: host.nodeName, criSocket: `unix://${RUNTIMES.containerd.socket}` },
    },
    { apiVersion, kind: 'ClusterConfiguration', certificatesDir: KUBERNETES.pki, ...Object.fromEntries(fields) },
  );
}

/**
 * Makes the folder `$scratch`, and the function `sign`, which runs kubeadm with that folder in place of
 * /etc/kubernetes. kubeadm writes over files in place, so it is never let near those in use.
 */
export function workbench(signer: Signer): Script {
  const kubeadm = `${signer.cluster.binDir}/kubeadm`;
  const usual = sh`printf %s ${signingConfig(signer)}`;
  // The host is asked, since a timer's script outlives upgrades.
  const config = signer.cluster.adopted
    ? sh`case $(${kubeadm} version -o short) in v1.2[89].* | v1.30.*) printf %s ${signingConfig(signer, V1BETA3)} ;; *) ${usual} ;; esac`
    : usual;
  return sh`${SCRATCH}
mkdir "$scratch/pki"
{ ${config}; echo "kubernetesVersion: $(${kubeadm} version -o short)"; } >"$scratch"/${posix.basename(CONFIG)}
sign() {
  unshare --mount --propagation private bash -ec 'mount --bind "$0" "$1"; shift; exec "$@"' \
    "$scratch" ${KUBERNETES.root} ${kubeadm} "$@" --config ${CONFIG}
}`;
}

/** Defines `trust_as_host KUBECONFIG`, which prints it with the CAs that the host trusts now. */
export const TRUST_AS_HOST = sh`trust_as_host() {
  sed -E "s|^( *certificate-authority-data:).*|\1 $(base64 -w 0 ${KUBERNETES.pki}/ca.crt)|" "$1"
}`;

/** Reissues each of kubeadm's certificates that the host has, with the names that it has, and leaves a restart owed. */
export function renewalScript(signer: Signer): Script {
  const renewals = Object.entries(KUBEADM_CERTIFICATES).map(
    ([name, path]) => sh`renew ${name} ${posix.relative(KUBERNETES.root, path)}`,
  );
  return sh`exec 7>/run/keelson-renewal.lock; flock 7
cd ${KUBERNETES.root}
${workbench(signer)}
${TRUST_AS_HOST}
cp -rpL pki/. "$scratch/pki"; cp -pL ./*.conf "$scratch"
renewed=()
renew() {
  [[ -e $2 ]] || return 0
  sign certs renew "$1" >&2
  [[ $(<"$2") != "$(<"$scratch/$2")" ]] || { echo "kubeadm did not renew $1. Is its CA's key on this host?" >&2; exit 1; }
  case $2 in
    *.crt) renewed+=("\${2%.crt}.key" "$2") ;;
    *) text=$(trust_as_host "$scratch/$2"); echo "$text" >"$scratch/$2"; renewed+=("$2") ;;
  esac
}
${renewals}
if [[ -e ${BRIDGE} ]]; then cat ${BRIDGE} >>"$scratch/pki/apiserver.crt"; fi
for file in "\${renewed[@]}"; do cp -p "$scratch/$file" "$file.keelson"; sync "$file.keelson"; done
mkdir -p ${KEELSON.owed}; touch ${`${KEELSON.owed}/${RENEWAL_DEBT}`}; sync ${KEELSON.owed}
for file in "\${renewed[@]}"; do mv -fT "$file.keelson" "$file"; done${refreshRootKubeconfig(signer.cluster)}`;
}

/** Prints a kubeconfig that holds a new client certificate and key for a node's kubelet. */
export function kubeletCredentialsScript(signer: Signer, nodeName: string): Script {
  return sh`${workbench(signer)}
cp ${KUBERNETES.pki}/ca.{crt,key} "$scratch/pki"
sign kubeconfig user --org system:nodes --client-name ${`system:node:${nodeName}`}`;
}
