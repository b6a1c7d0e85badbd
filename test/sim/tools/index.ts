import type { Program } from '../program.ts';
import { ARCHIVES } from './archives.ts';
import { awk } from './awk.ts';
import { COPYING } from './copying.ts';
import { FILES } from './files.ts';
import { find } from './find.ts';
import { grep } from './grep.ts';
import { LISTING } from './listing.ts';
import { RUNNING } from './running.ts';
import { sed } from './sed.ts';
import { TEXT } from './text.ts';

/** The programs that need only a disk and a clock, with the options that Keelson's scripts use. */
export const TOOLS: Record<string, Program> = {
  ...TEXT,
  ...FILES,
  ...COPYING,
  ...LISTING,
  ...ARCHIVES,
  ...RUNNING,
  awk,
  find,
  grep,
  sed,
};
