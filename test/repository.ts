import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';

const BLANK = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** A git repository in a scratch folder. */
export class Repository {
  readonly folder: string;
  /** The Authorization header of each request that `serve` got. */
  readonly logins: (string | undefined)[] = [];
  private server?: ReturnType<typeof createServer>;

  constructor(folder = mkdtempSync(join(tmpdir(), 'keelson-repository-'))) {
    this.folder = realpathSync(folder);
    this.git('init', '--initial-branch=main');
  }

  git(...args: string[]): string {
    const who = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
    return execFileSync('git', [...who, ...args], { cwd: this.folder, env: BLANK, stdio: 'pipe' })
      .toString()
      .trim();
  }

  /** Files that start with `#!` are executable. Gives the commit's id. */
  commit(files: Record<string, string> = {}): string {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, name)), { recursive: true });
      writeFileSync(join(this.folder, name), content, { mode: content.startsWith('#!') ? 0o755 : 0o644 });
    }
    this.git('add', '--all');
    this.git('commit', '--allow-empty', '--message=Edit');
    return this.git('rev-parse', 'HEAD');
  }

  /** Through git's own HTTP server on loopback, to whoever logs in as `USER:PASSWORD`. Gives the URL. */
  async serve(login: string): Promise<string> {
    this.server = createServer(async (request, response) => {
      const { authorization, ...headers } = request.headers as Record<string, string>;
      this.logins.push(authorization);
      if (authorization !== `Basic ${btoa(login)}`) return response.writeHead(401).end();
      const { pathname, search } = new URL(request.url!, 'http://127.0.0.1');
      const env = {
        ...BLANK,
        GIT_PROJECT_ROOT: this.folder,
        GIT_HTTP_EXPORT_ALL: '1',
        PATH_INFO: pathname.replace('/ops.git', '/.git'),
        QUERY_STRING: search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: headers['content-type'],
        HTTP_CONTENT_ENCODING: headers['content-encoding'],
        GIT_PROTOCOL: headers['git-protocol'],
      };
      const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
      request.pipe(backend.stdin.on('error', () => {}));
      const answer = await buffer(backend.stdout);
      const end = answer.indexOf('\r\n\r\n');
      const type = /Content-Type: (.*)/.exec(answer.toString('latin1', 0, end))?.[1] ?? 'text/plain';
      response.writeHead(200, { 'content-type': type }).end(answer.subarray(end + 4));
    });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/ops.git`;
  }

  remove(): void {
    this.server?.close().closeAllConnections();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
