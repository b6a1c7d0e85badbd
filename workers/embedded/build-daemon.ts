// Joins the daemon's 650 modules into a few files at build time, which saves each cold start a second of loading.
import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const outdir = fileURLToPath(new URL('../../daemon', import.meta.url));
await rm(outdir, { recursive: true, force: true });
await build({
  entryPoints: [fileURLToPath(new URL('daemon-main.js', import.meta.url))],
  outdir,
  bundle: true,
  // The daemon starts the server before it loads the worker.
  splitting: true,
  // So that npm's updates of a library reach it.
  packages: 'external',
  format: 'esm',
  platform: 'node',
});
