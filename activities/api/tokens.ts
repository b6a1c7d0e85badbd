import { randomBytes } from 'node:crypto';
import { TOKEN_DESCRIPTION } from '../../cluster/render/kubeadm.ts';
import { throughRestart, type Session } from '../session.ts';
import { Api } from './kubectl.ts';

const LIFE_MS = 30 * 60_000;
const TOKENS = '/api/v1/namespaces/kube-system/secrets?fieldSelector=type=bootstrap.kubernetes.io/token';

/** A join token for one attempt of one host. It never leaves the activity. */
export async function mintToken(api: Api): Promise<string> {
  const [id, secret] = [randomBytes(3).toString('hex'), randomBytes(8).toString('hex')];
  const token = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'bootstrap.kubernetes.io/token',
    metadata: { name: `bootstrap-token-${id}`, namespace: 'kube-system' },
    stringData: {
      description: TOKEN_DESCRIPTION,
      'token-id': id,
      'token-secret': secret,
      expiration: new Date(Date.now() + LIFE_MS).toISOString().replace(/\.\d+/, ''),
      'usage-bootstrap-authentication': 'true',
      'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
    },
  };
  await api.run('make a join token', ['create', '--validate=false', '--filename=-'], JSON.stringify(token));
  return `${id}.${secret}`;
}

async function deleteOurs(api: Api): Promise<void> {
  const tokens = await api.list<{ metadata: { name: string }; data: { description?: string } }>(TOKENS);
  const names = tokens
    .filter(({ data }) => Buffer.from(data.description ?? '', 'base64').toString() === TOKEN_DESCRIPTION)
    .map(({ metadata }) => metadata.name);
  if (names.length > 0) {
    await api.run('delete the join tokens', [
      'delete',
      'secret',
      '--namespace=kube-system',
      '--ignore-not-found',
      '--wait=false',
      ...names,
    ]);
  }
}

export function deleteTokens(session: Session): Promise<void> {
  return throughRestart(session, () => deleteOurs(new Api(session)));
}
