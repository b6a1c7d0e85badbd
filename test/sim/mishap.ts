/** What goes wrong on a real host too. It has no stack, which would cost more than the rest of a failed attempt. */
export class Mishap extends Error {
  constructor(message?: string) {
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
  }
}
