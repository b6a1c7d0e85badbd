import { afterAll, afterEach, beforeAll, describe, test } from 'vitest';
import { finishNamespaces, HAS_API_SERVER, startApiServer, type ApiServer } from './api-server.ts';
import { Bench } from './bench.ts';
import { allCases } from './families.ts';
import { HAS_UPSTREAM } from './rendered.ts';

const cases = await allCases();

describe.skipIf(!HAS_API_SERVER || !HAS_UPSTREAM)('', () => {
  let server: ApiServer;
  beforeAll(async () => void (server = await startApiServer()));
  afterAll(() => server.stop());
  afterEach(async () => {
    await new Bench(server.kubeconfig).clear();
    await finishNamespaces(server);
  }, 120_000);

  for (const { family, title, vars, files } of cases) {
    test(`${family} ${title}`, () => new Bench(server.kubeconfig, { files }).prove(vars), 300_000);
  }
});
