import { beforeAll } from 'vitest';
import { buildLayout, LAYOUT_VARS } from './kubespray-layout.ts';
import { crossFromKubespray } from './kubespray-steps.ts';
import { lab } from './lab.ts';

beforeAll(buildLayout);

crossFromKubespray({
  inventory: (workers, vars) => lab.inventory({ controlPlanes: [1, 2, 3], workers, vars: { ...LAYOUT_VARS, ...vars } }),
  balancer: { manifest: '/etc/kubernetes/manifests/haproxy.yml', config: '/etc/haproxy/haproxy.cfg' },
  stores: ['etcd'],
});
