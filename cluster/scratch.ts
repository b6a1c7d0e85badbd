import { sh } from './shell.ts';

/** Makes the folder `$scratch`, in memory, until the script ends. It can hold keys, so a late cancel must not spare it. */
export const SCRATCH = sh`scratch=$(mktemp -d /run/keelson.XXXXXX); trap 'trap "" TERM; rm -rf "$scratch"' EXIT`;
