/** Whoever gets a kubelet's serving certificate can pose as that node to the API server, so each request is checked. */
import { CertificationRequest } from '@peculiar/asn1-csr';
import { AsnConvert } from '@peculiar/asn1-schema';
import { Extensions, id_ce_subjectAltName, SubjectAlternativeName } from '@peculiar/asn1-x509';
import type { ServingRequest } from './facts.ts';
import { same } from './json.ts';
import type { Machine } from './machine.ts';
import { normalName } from './render/kubeadm.ts';
import type { NodeScope } from './scope.ts';

const [COMMON_NAME, ORGANISATION, EXTENSION_REQUEST] = ['2.5.4.3', '2.5.4.10', '1.2.840.113549.1.9.14'];
const USAGES = ['digital signature', 'key encipherment', 'server auth'];

function parse(pem: string): { subject: string[]; names: (string | undefined)[] } {
  const body = /-----BEGIN CERTIFICATE REQUEST-----([^-]*)-----END/.exec(pem)?.[1] ?? '';
  // A signer reads the first block, whatever its label, so there must be no other.
  if (pem.split('-----BEGIN').length !== 2) throw new Error('Not one request.');
  const { subject, attributes } = AsnConvert.parse(
    Buffer.from(body, 'base64'),
    CertificationRequest,
  ).certificationRequestInfo;
  const names = [...attributes]
    .filter(({ type }) => type === EXTENSION_REQUEST)
    .flatMap(({ values }) => values.flatMap((value) => [...AsnConvert.parse(value, Extensions)]))
    .filter(({ extnID }) => extnID === id_ce_subjectAltName)
    .flatMap(({ extnValue }) => [...AsnConvert.parse(extnValue, SubjectAlternativeName)]);
  return {
    subject: [...subject].flatMap((part) => [...part].map(({ type, value }) => `${type}=${value.toString()}`)).sort(),
    names: names.map(({ dNSName, iPAddress }) => dNSName ?? iPAddress),
  };
}

/** True if the node itself asks, for a serving certificate alone, and only for names that the host is known to have. */
export function approvable(request: ServingRequest, { cluster, host }: NodeScope, machine: Machine): boolean {
  if (!cluster.certificates.approveKubeletServing || request.node !== host.nodeName) return false;
  const own = [host.nodeName, host.accessAddress, ...host.addresses].map(normalName);
  if (machine.hostname.toLowerCase().startsWith(`${host.nodeName}.`)) own.push(machine.hostname.toLowerCase());
  try {
    const { subject, names } = parse(request.pem);
    return (
      same(subject, [`${ORGANISATION}=system:nodes`, `${COMMON_NAME}=system:node:${host.nodeName}`]) &&
      request.usages.every((usage) => USAGES.includes(usage)) &&
      names.length > 0 &&
      names.every((name) => name !== undefined && own.includes(normalName(name)))
    );
  } catch {
    return false;
  }
}
