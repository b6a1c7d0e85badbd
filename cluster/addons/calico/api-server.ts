/** The server of `projectcalico.org/v3`. Its manifest leaves the certificate to whoever installs it. */
import { adding, appended, container, object, type Edit } from '../patch.ts';
import { ownCredentials, secret } from './credentials.ts';
import { restartingOn } from './pods.ts';
import type { CalicoInput } from './settings.ts';

const NAME = 'calico-apiserver';
const SERVER = `Deployment/${NAME}`;

/** It never gets ready without this, and the manifests of older releases lack it. */
const POLICY_READER = {
  apiGroups: ['admissionregistration.k8s.io'],
  resources: ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'],
  verbs: ['get', 'list', 'watch'],
};

export function apiServerEdits(input: CalicoInput): Edit[] {
  const { authority, certificate, key } = ownCredentials(input, NAME, `calico-api.${NAME}.svc`, 'server');
  return [
    object(`Namespace/${NAME}`, { spec: null }),
    adding(secret(NAME, `${NAME}-certs`, 'Opaque', { 'apiserver.crt': certificate, 'apiserver.key': key })),
    object('APIService/v3.projectcalico.org', { spec: { caBundle: Buffer.from(authority).toString('base64') } }),
    object('ClusterRole/calico-webhook-reader', { rules: appended([POLICY_READER]) }),
    container(SERVER, NAME, {
      args: (words) => (Array.isArray(words) ? words.filter((word) => !String(word).startsWith('-v=')) : words),
    }),
    restartingOn(SERVER, 'certificate', certificate),
  ];
}
