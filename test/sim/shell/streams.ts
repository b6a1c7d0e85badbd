/** What descriptors are open on. */
import type { Bytes, Disk, File } from '../disk.ts';

/** One opening of a file or a pipe, shared by the descriptors that were copied from it. */
export class Stream {
  #holders = 0;
  #closed?: Promise<void>;
  #close?: () => void;

  /** `unread` is all that a reader will get: a pipe's writer has ended before its reader starts. */
  constructor(
    readonly path: string,
    public unread: Bytes = '',
    readonly write?: (bytes: Bytes) => void,
  ) {}

  get closed(): Promise<void> {
    return (this.#closed ??= new Promise((resolve) => (this.#close = resolve)));
  }

  take(count = this.unread.length): Bytes {
    const taken = this.unread.slice(0, count);
    this.unread = this.unread.slice(count);
    return taken;
  }

  hold(): this {
    this.#holders++;
    return this;
  }

  release(): void {
    if (--this.#holders === 0) this.#close?.();
  }
}

/** Keeps what is written to it. */
export class Pipe {
  content: Bytes = '';
  readonly inlet = new Stream('pipe', '', (bytes) => (this.content += bytes));
}

export const nowhere = (): Stream => new Stream('/dev/null', '', () => {});

/** As with a real descriptor, writing follows the file when it is renamed. */
export function writerOf(disk: Disk, path: string, file: File): Stream {
  return new Stream(path, '', (bytes) => {
    file.content += bytes;
    file.mtime = disk.now();
  });
}

const STANDARD: Record<string, number> = { '/dev/stdin': 0, '/dev/stdout': 1, '/dev/stderr': 2 };

/** The descriptor that a path stands for. */
export function descriptorAt(path: string): number | undefined {
  if (!path.startsWith('/dev/')) return undefined;
  return path.startsWith('/dev/fd/') ? Number(path.slice('/dev/fd/'.length)) : STANDARD[path];
}

export class Descriptors {
  readonly #open = new Map<number, Stream>();

  get(fd: number): Stream | undefined {
    return this.#open.get(fd);
  }

  set(fd: number, stream: Stream | undefined): void {
    const before = this.#open.get(fd);
    if (stream) this.#open.set(fd, stream.hold());
    else this.#open.delete(fd);
    before?.release();
  }

  vacant(first: number, step: number): number {
    return this.#open.has(first) ? this.vacant(first + step, step) : first;
  }

  copy(): Descriptors {
    const copy = new Descriptors();
    for (const [fd, stream] of this.#open) copy.#open.set(fd, stream.hold());
    return copy;
  }

  closeAll(): void {
    for (const stream of this.#open.values()) stream.release();
    this.#open.clear();
  }
}
