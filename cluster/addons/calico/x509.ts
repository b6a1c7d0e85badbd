/** Certificates that come out the same each time, so that a plan can compare them. Node reads X.509 and writes none. */
import {
  createHash,
  createPrivateKey,
  createPublicKey,
  hkdfSync,
  sign,
  X509Certificate,
  type KeyObject,
} from 'node:crypto';

export interface Authority {
  key: KeyObject;
  /** Its distinguished name, in DER. */
  name: Buffer;
}

export interface Subject {
  /** For a server, also its DNS name. */
  commonName: string;
  key: KeyObject;
  use: 'authority' | 'server' | 'client';
}

const TAG = { integer: 2, bits: 3, octets: 4, text: 12, sequence: 0x30, set: 0x31, dnsName: 0x82 };

const hex = (text: string): Buffer => Buffer.from(text, 'hex');

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(TAG.sequence, ...parts);

/** The sizes of an element's header and of its content. */
function sizesOf(element: Buffer): [number, number] {
  const first = element.readUInt8(1);
  return first < 0x80 ? [2, first] : [2 + first - 0x80, element.readUIntBE(2, first - 0x80)];
}

function partsOf(element: Buffer): Buffer[] {
  const parts: Buffer[] = [];
  for (let rest = element.subarray(sizesOf(element)[0]); rest.length > 0;) {
    const [header, content] = sizesOf(rest);
    parts.push(rest.subarray(0, header + content));
    rest = rest.subarray(header + content);
  }
  return parts;
}

const ALGORITHMS: Record<string, { identifier: Buffer; hash: string | null }> = {
  ed25519: { identifier: hex('300506032b6570'), hash: null },
  rsa: { identifier: hex('300d06092a864886f70d01010b0500'), hash: 'sha256' },
  ec: { identifier: hex('300a06082a8648ce3d040302'), hash: 'sha256' },
};

const VERSION_3 = hex('a003020102');
const PKCS8_ED25519 = hex('302e020100300506032b657004220420');

/** They last as long as their authority, since nothing would renew them in time. */
const VALIDITY = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));

function extensionsOf({ use, commonName }: Subject): Buffer[] {
  const extension = (id: string, value: Buffer): Buffer => sequence(hex(id), der(TAG.octets, value));
  // A critical basicConstraints that says CA.
  if (use === 'authority') return [extension('0603551d130101ff', hex('30030101ff'))];
  const purpose = extension('0603551d25', sequence(hex(`06082b060105050703${use === 'server' ? '01' : '02'}`)));
  const dnsName = extension('0603551d11', sequence(der(TAG.dnsName, Buffer.from(commonName))));
  return use === 'server' ? [purpose, dnsName] : [purpose];
}

export function nameOf(commonName: string): Buffer {
  return sequence(der(TAG.set, sequence(hex('0603550403'), der(TAG.text, Buffer.from(commonName)))));
}

export function subjectOf(certificate: X509Certificate): Buffer {
  const fields = partsOf(partsOf(certificate.raw)[0] as Buffer);
  return fields[fields[0]?.[0] === VERSION_3[0] ? 5 : 4] as Buffer;
}

/** A key that tells nothing of the secret, nor of the keys for other purposes. */
export function derivedKey(secret: string, purpose: string): KeyObject {
  const seed = Buffer.from(hkdfSync('sha256', secret.trim(), 'keelson calico', purpose, 32));
  return createPrivateKey({ key: Buffer.concat([PKCS8_ED25519, seed]), format: 'der', type: 'pkcs8' });
}

/** In PEM. Only an ECDSA authority signs differently each time. */
export function issue(authority: Authority, subject: Subject): string {
  const algorithm = ALGORITHMS[authority.key.asymmetricKeyType ?? ''];
  if (!algorithm) throw new Error(`Cannot sign with a key of type ${authority.key.asymmetricKeyType}.`);
  const publicKey = createPublicKey(subject.key).export({ type: 'spki', format: 'der' });
  const serial = der(TAG.integer, hex('01'), createHash('sha256').update(publicKey).digest().subarray(0, 15));
  const body = sequence(
    VERSION_3,
    serial,
    algorithm.identifier,
    authority.name,
    VALIDITY,
    nameOf(subject.commonName),
    publicKey,
    der(0xa3, sequence(...extensionsOf(subject))),
  );
  const signature = der(TAG.bits, hex('00'), sign(algorithm.hash, body, authority.key));
  return new X509Certificate(sequence(body, algorithm.identifier, signature)).toString();
}
