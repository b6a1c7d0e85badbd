import { DefaultFailureConverter } from '@temporalio/common';

/**
 * A codec sees only payloads, and a failure's message is none until it is moved into one. A bundle is built once for
 * all workers and takes no options, so a worker that encrypts sets this global ahead of the bundle's code.
 */
export const ENCRYPTING = 'KEELSON_ENCRYPTS_PAYLOADS';

export const failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: ENCRYPTING in globalThis });
