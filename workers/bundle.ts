import { createRequire } from 'node:module';

/** The workflow bundle that `npm run build` made. package.json's `imports` says where it is. */
export function bundlePath(): string {
  try {
    return createRequire(import.meta.url).resolve('#workflow-bundle');
  } catch (cause) {
    throw new Error('The workflow bundle is missing. Run `npm run build`.', { cause });
  }
}
