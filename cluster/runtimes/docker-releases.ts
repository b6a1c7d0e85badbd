/** The patch release that Kubespray installs for each minor that an inventory can name. */
const RELEASES =
  '23.0.6 24.0.9 25.0.5 26.0.2 26.1.4 27.0.3 27.1.2 27.2.1 27.3.1 27.4.1 27.5.1 28.0.4 28.1.1 28.2.2 28.3.3';

export const DEFAULT_DOCKER = '28.3.3';

export function dockerRelease(minor: string): string | undefined {
  return RELEASES.split(' ').find((version) => version.startsWith(`${minor}.`));
}
