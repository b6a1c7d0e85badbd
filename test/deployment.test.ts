// The files that deploy Keelson, as their own tools read them. Each check is skipped where its tool is missing.
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const cwd = fileURLToPath(new URL('..', import.meta.url));
const lacks = (program: string) => spawnSync('sh', ['-c', `command -v ${program}`]).status !== 0;

interface Service {
  image?: string;
  restart?: string;
  healthcheck?: object;
  ports?: { host_ip: string }[];
  environment?: Record<string, string | null>;
}

test.skipIf(lacks('docker-compose'))(
  'Compose takes its file: pinned, checked for health, and on loopback alone',
  () => {
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, KEELSON_SLACK_BOT_TOKEN_FILE: '/keys/bot' };
    const args = ['--env-file', '/dev/null', '--profile', 'slack', 'config', '--format', 'json'];
    const { services, secrets } = JSON.parse(execFileSync('docker-compose', args, { cwd, env }).toString());
    expect(Object.keys(services)).toEqual(expect.arrayContaining(['postgres', 'temporal', 'ui', 'worker', 'slack']));
    for (const [name, { image, restart, healthcheck, ports = [], environment = {} }] of Object.entries<Service>(
      services,
    )) {
      if (image) expect(image).toMatch(/:\d+\.\d+/);
      if (restart) expect(healthcheck, name).toBeDefined();
      for (const { host_ip } of ports) expect(host_ip, name).toBe('127.0.0.1');
      expect(Object.keys(environment).filter((variable) => /(PASSWORD|PWD|TOKEN)$/.test(variable))).toEqual([]);
    }
    expect(secrets['slack-bot-token'].file).toBe('/keys/bot');
    expect(services.worker.environment).toMatchObject({
      KEELSON_SLACK_BOT_TOKEN_FILE: '/run/secrets/slack-bot-token',
      KEELSON_PAYLOAD_KEYS_FILE: '',
    });
  },
);

test.skipIf(lacks('cfn-lint'))("cfn-lint finds nothing in Lambda's template", () => {
  const { status, stdout, stderr } = spawnSync('cfn-lint', ['--include-checks', 'I', '--', 'infra/lambda.yml'], {
    cwd,
  });
  expect(status, `${stdout}${stderr}`).toBe(0);
});
