#!/usr/bin/env node
import { run } from './program.ts';

for (const stream of [process.stdout, process.stderr]) {
  // `keelson plan | head` closes the pipe early, and a terminal can close too. Neither must end a command halfway.
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const code = await run(process.argv.slice(2));
// A long poll or a worker's thread may still be open, so the process is ended once its output has left.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
process.exit(code);
