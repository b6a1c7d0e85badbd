import { X509Certificate } from 'node:crypto';
import { kindOf, KUBELET_CLIENT, KUBELET_PKI, type HostCertificate } from '../../cluster/certificates/expiry.ts';
import { ETCD_PKI } from '../../cluster/etcd-layout.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import type { Remote } from '../remote.ts';

/** Some of these files hold a key as well, which stays on the host. */
const LISTING = sh`shopt -s nullglob
show() { printf '%s\0' "$1"; sed -n '/-BEGIN CERTIFICATE-/,/-END CERTIFICATE-/p'; printf '\0'; }
serving=${KUBELET_PKI}/kubelet-server-current.pem; [[ -f $serving ]] || serving=${KUBELET_PKI}/kubelet.crt
for path in ${KUBERNETES.pki}/{,etcd/}*.crt ${ETCD_PKI}/*.pem ${KUBELET_CLIENT} "$serving"; do
  if [[ -f $path && $path != *-key.pem ]]; then show "$path" <"$path"; fi
done
for path in ${KUBERNETES.root}/*.conf; do
  data=$(sed -n '/client-certificate-data:/{s/.*: *//;s/[^A-Za-z0-9+/=]//g;p;q}' "$path")
  if [[ -n $data || ! -s $path ]]; then { base64 -d <<<"$data" || true; } | show "$path"; fi
done`;

/** Of the first certificate in the text, which is the one that a key goes with. */
function describeCertificate(path: string, pem: string, holder?: string): HostCertificate {
  const kind = kindOf(path, holder);
  try {
    const { subject = '', issuer = '', serialNumber, validFrom, validTo } = new X509Certificate(pem);
    return {
      path,
      kind,
      subject: subject.replaceAll('\n', ', '),
      issuer: issuer.replaceAll('\n', ', '),
      serial: serialNumber,
      starts: new Date(validFrom).toISOString(),
      expires: new Date(validTo).toISOString(),
    };
  } catch {
    const never = new Date(0).toISOString();
    return { path, kind, subject: '', issuer: '', serial: '', starts: never, expires: never, damaged: true };
  }
}

/** Each file's certificates, by its path. */
async function readPems(host: Remote): Promise<Map<string, string>> {
  const listing = await host.read('read its certificates', LISTING);
  return new Map([...listing.matchAll(/([^\0]+)\0([^\0]*)\0/g)].map(([, path = '', pem = '']) => [path, pem]));
}

/** Every certificate and kubeconfig that the host has. It needs neither kubeadm nor the API. */
export async function readCertificates(host: Remote): Promise<HostCertificate[]> {
  return [...(await readPems(host))].map(([path, pem]) => describeCertificate(path, pem, host.name));
}
