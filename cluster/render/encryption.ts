import type { JsonObject } from '../json.ts';
import type { EncryptionSettings } from '../spec.ts';

/** As in Kubespray, the key is the bytes of its text. `identity` stays, to read what was stored in the clear. */
export function encryptionConfiguration({ provider, resources }: EncryptionSettings, key: string): JsonObject {
  const keys = [{ name: 'key', secret: Buffer.from(key).toString('base64') }];
  return {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources, providers: [{ [provider]: { keys } }, { identity: {} }] }],
  };
}
