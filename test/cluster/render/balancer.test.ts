import { describe, expect, it } from 'vitest';
import { balancerFiles, balancerReloadScript } from '../../../cluster/render/balancer.ts';
import type { BalancerSettings } from '../../../cluster/spec.ts';
import { aCluster, aHost } from '../specs.ts';
import { expectGolden } from './golden.ts';

const BACKENDS = ['10.0.0.11:6443', '10.0.0.12:6443', '10.0.0.13:6443'];

function render(localBalancer: Partial<BalancerSettings>, backends = BACKENDS, host = aHost('node4')) {
  return balancerFiles(aCluster({ api: { localBalancer } }), host, backends);
}

describe.each(['nginx', 'haproxy'] as const)('%s', (kind) => {
  it('renders its configuration, its pod and its reload', async () => {
    await expectGolden(kind, Object.values(render({ kind })));
    await expect(`${balancerReloadScript(kind).source}\n`).toMatchFileSnapshot(`golden/${kind}-reload.txt`);
  });

  it('listens on both families of a dual-stack host', async () => {
    const host = aHost('node4', { addresses: ['fd00::14', '10.0.0.14'] });
    await expectGolden(`${kind}-dual-stack`, [render({ kind }, ['[fd00::11]:6443'], host).config]);
  });

  it('has no health port and no probes unless asked', () => {
    const { config, manifest } = render({ kind, healthPort: undefined });
    expect(config.content + manifest.content).not.toContain('healthz');
  });

  it('keeps its pod when the backends change', () => {
    const [three, two] = [render({ kind }), render({ kind }, BACKENDS.slice(1))];
    expect(two.manifest).toEqual(three.manifest);
    expect(two.config.content).not.toContain(BACKENDS[0]);
  });
});

it('reads a Go duration', () => {
  expect(render({ idleTimeout: '1h0.5m500ms' }).config.content).toContain('proxy_timeout 3630500ms;');
});

it.each(['', '0s', '300', '5m; }', '9999h'])('refuses the idle timeout %j', (idleTimeout) => {
  expect(() => render({ idleTimeout })).toThrow('is not a duration');
});

it.each(['fd00::11:6443', '10.0.0.11', 'a:1; include /etc/passwd', 'a:1\n'])('refuses the backend %j', (backend) => {
  expect(() => render({}, [backend])).toThrow('is not host:port');
});

it('refuses to lead nowhere', () => {
  expect(() => render({}, [])).toThrow('no control plane');
});
