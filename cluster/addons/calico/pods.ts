/** What Calico's workloads share. */
import { createHash } from 'node:crypto';
import { canonical } from '../../json.ts';
import { podAnnotations, type Edit } from '../patch.ts';

export const NODE = 'DaemonSet/calico-node';

/** Pods read their settings only as they start, so a change to `inputs` has to change their template. */
export function restartingOn(id: string, name: string, inputs: unknown): Edit {
  const digest = createHash('sha256').update(canonical(inputs)).digest('hex').slice(0, 16);
  return podAnnotations(id, { [`keelson.io/${name}`]: digest });
}

export function scrapedAt(id: string, port: number | undefined): Edit | undefined {
  if (port === undefined) return undefined;
  return podAnnotations(id, { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(port) });
}
