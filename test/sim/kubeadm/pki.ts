/** Real certificates, in PEM. Keys are on an elliptic curve whatever was asked for, since RSA's take long to make. */
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  randomBytes,
  sign,
  X509Certificate,
} from 'node:crypto';
import { isIP } from 'node:net';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';
import { remembered } from '../remembered.ts';

export const DAY_MS = 86_400_000;
const [COMMON_NAME, ORGANIZATION, ECDSA_WITH_SHA256] = ['2.5.4.3', '2.5.4.10', '1.2.840.10045.4.3.2'];
const USAGES = { server: x509.id_kp_serverAuth, client: x509.id_kp_clientAuth };

type Usage = keyof typeof USAGES;

export interface Pair {
  certificate: string;
  key: string;
}

/** What a certificate says of its holder. */
export interface Profile {
  commonName: string;
  groups?: string[];
  /** Host names and addresses. */
  names?: string[];
  /** With none, it is good for any. */
  usages?: Usage[];
  isAuthority?: boolean;
}

export interface Certificate extends Required<Profile> {
  pem: string;
  parsed: X509Certificate;
  starts: number;
  ends: number;
}

export function newKey(): string {
  return generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    privateKeyEncoding: { type: 'sec1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  }).privateKey;
}

export function toPem(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}

const privateKey = remembered((pem) => createPrivateKey(pem));

export const publicKeyOf = remembered((key) =>
  createPublicKey(key.includes('PRIVATE KEY') ? privateKey(key) : key).export({ type: 'spki', format: 'der' }),
);

export function keyId(certificate: Certificate): Buffer {
  return createHash('sha1')
    .update(certificate.parsed.publicKey.export({ type: 'spki', format: 'der' }))
    .digest();
}

function nameOf({ commonName, groups = [] }: Profile): x509.Name {
  const part = (type: string, utf8String: string): x509.RelativeDistinguishedName =>
    new x509.RelativeDistinguishedName([
      new x509.AttributeTypeAndValue({ type, value: new x509.AttributeValue({ utf8String }) }),
    ]);
  return new x509.Name([...groups.map((group) => part(ORGANIZATION, group)), part(COMMON_NAME, commonName)]);
}

function extensionsOf({ names = [], usages = [], isAuthority = false }: Profile): x509.Extensions {
  const extension = (extnID: string, value: unknown): x509.Extension =>
    new x509.Extension({ extnID, extnValue: new OctetString(AsnConvert.serialize(value)) });
  const alternatives = [
    ...names.filter((name) => !isIP(name)).map((dNSName) => new x509.GeneralName({ dNSName })),
    ...names.filter(isIP).map((iPAddress) => new x509.GeneralName({ iPAddress })),
  ];
  const purposes = new x509.ExtendedKeyUsage(usages.map((usage) => USAGES[usage]));
  return new x509.Extensions([
    extension(x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: isAuthority })),
    ...(usages.length > 0 ? [extension(x509.id_ce_extKeyUsage, purposes)] : []),
    ...(names.length > 0 ? [extension(x509.id_ce_subjectAltName, new x509.SubjectAlternativeName(alternatives))] : []),
  ]);
}

/** `key` is the holder's, public or private. Without a signer it signs for itself. */
export function certify(profile: Profile, key: string, signer?: Pair, lifeMs = 365 * DAY_MS): string {
  const algorithm = new x509.AlgorithmIdentifier({ algorithm: ECDSA_WITH_SHA256 });
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    serialNumber: Uint8Array.of(1, ...randomBytes(7)).buffer,
    signature: algorithm,
    issuer: nameOf((signer && certificatesIn(signer.certificate)[0]) ?? profile),
    validity: new x509.Validity({ notBefore: new Date(Date.now() - 300_000), notAfter: new Date(Date.now() + lifeMs) }),
    subject: nameOf(profile),
    subjectPublicKeyInfo: AsnConvert.parse(publicKeyOf(key), x509.SubjectPublicKeyInfo),
    extensions: extensionsOf(profile),
  });
  const signature = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), privateKey(signer?.key ?? key));
  const signatureValue = Uint8Array.from(signature).buffer;
  const whole = new x509.Certificate({ tbsCertificate, signatureAlgorithm: algorithm, signatureValue });
  return toPem('CERTIFICATE', Buffer.from(AsnConvert.serialize(whole)));
}

export function issue(profile: Profile, signer?: Pair, lifeMs?: number): Pair {
  const key = newKey();
  return { certificate: certify(profile, key, signer, lifeMs), key };
}

const describe = remembered((pem): Certificate[] => {
  try {
    const parsed = new X509Certificate(pem);
    const subject = (type: string): string[] =>
      parsed.subject.split('\n').flatMap((line) => (line.startsWith(`${type}=`) ? line.slice(type.length + 1) : []));
    return [
      {
        pem: `${pem}\n`,
        parsed,
        commonName: subject('CN')[0] ?? '',
        groups: subject('O'),
        names: parsed.subjectAltName?.split(', ').map((name) => name.slice(name.indexOf(':') + 1)) ?? [],
        usages: (['server', 'client'] as const).filter((usage) => parsed.keyUsage?.includes(USAGES[usage])),
        isAuthority: parsed.ca,
        starts: Date.parse(parsed.validFrom),
        ends: Date.parse(parsed.validTo),
      },
    ];
  } catch {
    return [];
  }
});

/** Those that can be read. Keys in the same text are passed over. */
export const certificatesIn = remembered((text): Certificate[] =>
  (text.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []).flatMap((pem) => describe(pem)),
);

const belongs = remembered((certificate) =>
  remembered((key) => {
    try {
      return certificatesIn(certificate)[0]?.parsed.checkPrivateKey(privateKey(key)) ?? false;
    } catch {
      return false;
    }
  }),
);

export function isPair({ certificate, key }: Pair): boolean {
  return belongs(certificate)(key);
}

const signatures = new WeakMap<Certificate, WeakMap<Certificate, boolean>>();

function isSigned(holder: Certificate, by: Certificate): boolean {
  const known = signatures.get(holder) ?? new WeakMap<Certificate, boolean>();
  signatures.set(holder, known);
  if (!known.has(by))
    known.set(by, holder.parsed.issuer === by.parsed.subject && holder.parsed.verify(by.parsed.publicKey));
  return known.get(by) === true;
}

/**
 * Why a peer that trusts `authorities` would reject `chain`, in Go's words, or nothing if it would not. The chain's
 * first certificate is the holder's, and the others may lead from it to an authority.
 */
export function whyDistrusted(
  chain: string,
  authorities: string,
  { usage, name, anyTime = false }: { usage?: Usage; name?: string; anyTime?: boolean } = {},
): string | undefined {
  const [holder, ...links] = certificatesIn(chain);
  if (holder === undefined) return 'x509: malformed certificate';
  const inDate = ({ starts, ends }: Certificate): boolean => anyTime || (starts <= Date.now() && Date.now() <= ends);
  if (!inDate(holder)) return 'x509: certificate has expired or is not yet valid';
  if (name !== undefined && !holder.names.includes(name)) {
    const named = isIP(name) ? holder.parsed.checkIP(name) : holder.parsed.checkHost(name, { subject: 'never' });
    if (named === undefined) return `x509: certificate is valid for ${holder.names.join(', ')}, not ${name}`;
  }
  const roots = certificatesIn(authorities).filter(inDate);
  const rooted = (one: Certificate): boolean => roots.some((root) => isSigned(one, root));
  if (!rooted(holder) && !links.some((link) => link.isAuthority && isSigned(holder, link) && rooted(link)))
    return 'x509: certificate signed by unknown authority';
  if (usage && holder.usages.length > 0 && !holder.usages.includes(usage))
    return 'x509: certificate specifies an incompatible key usage';
  return undefined;
}
