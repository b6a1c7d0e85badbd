import type { Image, PinnedImage } from '../patch.ts';
import type { Placement } from './pods.ts';

export interface IngressNginxSettings extends Placement {
  namespace: string;
  image: PinnedImage;
  className: string;
  isDefaultClass: boolean;
  watchesWithoutClass: boolean;
  hostNetwork: boolean;
  /** On each node. */
  ports: { http: number; https: number; metrics: number };
  /** Absent on the host's network. */
  service?: { type: string; annotations: Record<string, string>; httpNodePort?: number; httpsNodePort?: number };
  /** What goes into the status of Ingresses. */
  publish: { address?: string; service?: string };
  config: Record<string, string>;
  /** By port. */
  tcpServices: Record<string, string>;
  udpServices: Record<string, string>;
  extraArgs: string[];
  gracePeriodSeconds: number;
  probeDelaySeconds: number;
  webhook?: { image: Image; jobTtlSeconds: number };
  openTelemetryImage?: string;
}
