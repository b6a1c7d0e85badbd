/** Keys are random, so a key is known by where it was first seen, and a certificate by what it says and who signed it. */
import { certificatesIn, publicKeyOf, whyDistrusted, type Certificate } from '../sim/kubeadm/pki.ts';
import { remembered } from '../sim/remembered.ts';

const PEM = /-----BEGIN ([A-Z ]+)-----[^-]*-----END \1-----/g;
/** How any PEM begins in base64, as in a kubeconfig. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[\w+/]+=*/g;
const MONTH_MS = 30 * 86_400_000;

const keyOfCertificate = remembered((pem) =>
  certificatesIn(pem)[0]?.parsed.publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
);

export class Keys {
  /** By public key. */
  readonly #names: Map<string, string>;
  /** Each certificate that was there before the scenario. */
  readonly #old: Set<string>;
  readonly #authorities: Set<Certificate>;
  readonly #seen = new Set<string>();

  /** Those that `earlier` has seen keep their names, so that one that is made anew shows. */
  constructor(earlier?: Keys) {
    this.#names = new Map(earlier ? [...earlier.#names].map(([key, name]) => [key, `${name}, as before`]) : []);
    this.#old = earlier ? earlier.#seen : new Set();
    this.#authorities = new Set(earlier ? earlier.#authorities : []);
  }

  /** All texts are shown first, since a certificate may come before its signer's. */
  learn(text: string): void {
    for (const one of certificatesIn(decoded(text))) if (one.isAuthority) this.#authorities.add(one);
  }

  describe(text: string, place: string): string {
    let count = 0;
    const nameOf = (key = 'unreadable'): string => {
      if (!this.#names.has(key)) this.#names.set(key, `key ${++count} of ${place}`);
      return this.#names.get(key)!;
    };
    return decoded(text).replace(PEM, (pem, kind: string) => {
      if (kind.endsWith('KEY')) return `<${kind}: ${nameOf(publicKeyOf(pem).toString('base64'))}>`;
      const [certificate] = certificatesIn(pem);
      if (certificate === undefined) return `<${kind}>`;
      const { commonName, groups, names, usages, starts, ends, parsed } = certificate;
      const signer = [...this.#authorities].find((one) => !whyDistrusted(pem, one.pem, { anyTime: true }));
      this.#seen.add(parsed.serialNumber);
      const facts = [
        this.#old.has(parsed.serialNumber) ? 'old' : 'new',
        `for ${[commonName, ...groups, ...names, ...usages].join(' ')}`,
        `${Math.round((ends - starts) / MONTH_MS)} months`,
        nameOf(keyOfCertificate(pem)),
        `signed by ${signer ? nameOf(keyOfCertificate(signer.pem)) : 'nobody known'}`,
      ];
      return `<${kind}: ${facts.join('; ')}>`;
    });
  }
}

const decoded = remembered((text) =>
  text.replace(ENCODED_PEM, (encoded) => Buffer.from(encoded, 'base64').toString()).replaceAll('\\n', '\n'),
);

export function holdsKeys(text: string): boolean {
  return text.includes('-----BEGIN') || text.includes('LS0tLS1CRUdJTi');
}
