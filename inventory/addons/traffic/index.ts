import type { AddonReader } from '../turn-on.ts';
import { certManagerOf } from './cert-manager.ts';
import { gatewayApiOf } from './gateway-api.ts';
import { ingressNginxOf } from './ingress-nginx.ts';
import { metallbOf } from './metallb.ts';

export const TRAFFIC_READERS: AddonReader[] = [gatewayApiOf, metallbOf, ingressNginxOf, certManagerOf];
