import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** Secrets Manager's GetSecretValue and Lambda's Invoke on loopback. With `env`, the SDK asks nothing else. */
export async function startAws(secrets: Record<string, string> = {}) {
  const asked: { id: string; region?: string }[] = [];
  const invoked: { name: string; type: unknown; event: unknown }[] = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    const answer = (status: number, content: object) =>
      response.writeHead(status, { 'content-type': 'application/x-amz-json-1.1' }).end(JSON.stringify(content));
    const [, key, region] = /Credential=(\w+)\/\d+\/([\w-]+)\//.exec(request.headers.authorization ?? '') ?? [];
    if (key !== 'dummy') return answer(400, { __type: 'UnrecognizedClientException' });
    const name = /\/functions\/(.+)\/invocations$/.exec(request.url!)?.[1];
    if (name !== undefined) {
      invoked.push({ name: decodeURIComponent(name), type: request.headers['x-amz-invocation-type'], event: body });
      return answer(202, {});
    }
    asked.push({ id: body.SecretId, region });
    if (body.SecretId in secrets) return answer(200, { SecretString: secrets[body.SecretId] });
    answer(400, { __type: 'ResourceNotFoundException', Message: 'No such secret.' });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    secrets,
    asked,
    invoked,
    env: {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    },
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
