/** The test plays the controllers, which the API server on loopback lacks. */
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { HAS_API_SERVER, startApiServer, type ApiServer } from '../api-server.ts';
import { Bench } from '../bench.ts';
import { HAS_UPSTREAM } from '../rendered.ts';
import { METALLB } from './cases.ts';
import { containerOf } from './parts.ts';

const CA = Buffer.from('written by a controller').toString('base64');

describe.skipIf(!HAS_API_SERVER || !HAS_UPSTREAM)('on an API server', { timeout: 300_000 }, () => {
  let server: ApiServer;
  let bench: Bench;
  beforeAll(async () => {
    server = await startApiServer();
    bench = new Bench(server.kubeconfig);
  });
  afterAll(() => server.stop());

  const add = (what: string, path: string, value: unknown, namespace = 'default'): Promise<string> =>
    bench.kubectl([
      'patch',
      what,
      `--namespace=${namespace}`,
      '--type=json',
      `--patch=${JSON.stringify([{ op: 'add', path, value }])}`,
    ]);

  it("ingress-nginx keeps the webhook's CA, misses no finished Job, and replaces one that cannot change", async () => {
    const vars = { ingress_nginx_enabled: true, ingress_nginx_version: '1.13.3', ingress_nginx_webhook_enabled: true };
    const webhook = 'validatingwebhookconfiguration/ingress-nginx-admission';
    const { problems } = await bench.apply(vars);
    expect(problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining('is retired') }]);
    await add(webhook, '/webhooks/0/clientConfig/caBundle', CA);
    await bench.kubectl(['delete', 'job/ingress-nginx-admission-create', '--namespace=ingress-nginx']);
    expect((await bench.plan(vars)).changes).toEqual([]);

    await bench.apply({ ...vars, ingress_nginx_version: '1.15.1' });
    expect(containerOf(await bench.get('job/ingress-nginx-admission-patch', 'ingress-nginx')).image).toMatch(
      /:v1.6.9$/,
    );
    expect(await bench.get(webhook)).toHaveProperty('webhooks.0.clientConfig.caBundle', CA);

    await bench.apply({ ...vars, ingress_nginx_webhook_enabled: false });
    expect(await bench.get(webhook)).toBeUndefined();
  });

  it('MetalLB keeps the certificates that its controller writes', async () => {
    const webhook = 'validatingwebhookconfiguration/metallb-webhook-configuration';
    await bench.apply(METALLB);
    await add(webhook, '/webhooks/0/clientConfig/caBundle', CA);
    await add('secret/webhook-server-cert', '/data', { 'ca.crt': CA }, 'metallb-system');
    expect((await bench.plan(METALLB)).changes).toEqual([]);

    await bench.apply({ ...METALLB, metallb_log_level: 'debug' });
    expect(await bench.get(webhook)).toHaveProperty('webhooks.0.clientConfig.caBundle', CA);
    expect(await bench.get('secret/webhook-server-cert', 'metallb-system')).toHaveProperty('data', { 'ca.crt': CA });
  });
});
