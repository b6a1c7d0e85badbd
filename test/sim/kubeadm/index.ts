import type { Layer } from '../process.ts';
import { NotSimulated } from '../program.ts';
import { CONTROLLERS } from './controllers.ts';
import { kubeadm } from './kubeadm.ts';
import { kubelet } from './kubelet.ts';
import { openssl } from './openssl.ts';

export const KUBEADM: Layer = {
  programs: {
    kubeadm,
    openssl,
    kubelet({ args, out, version }) {
      if (args[0] !== '--version') throw new NotSimulated('a kubelet outside its unit');
      out(`Kubernetes v${version}\n`);
    },
  },
  daemons: { kubelet, ...CONTROLLERS },
};
