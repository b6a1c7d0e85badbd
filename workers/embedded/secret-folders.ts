import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** Deletes each workflow's secrets once it has ended. A command claims a folder before it writes there. */
export class SecretFolders {
  private readonly claims = new Map<object, string>();
  private claimsMade = 0;

  constructor(
    private readonly root: string,
    private readonly isRunning: (workflowId: string) => Promise<boolean>,
  ) {}

  claim(command: object, workflowId: string): void {
    this.claims.set(command, workflowId);
    this.claimsMade += 1;
  }

  release(command: object): void {
    this.claims.delete(command);
  }

  async sweep(): Promise<void> {
    for (const workflowId of existsSync(this.root) ? readdirSync(this.root) : []) {
      if ([...this.claims.values()].includes(workflowId)) continue;
      const { claimsMade } = this;
      // When in doubt the secrets stay: the next sweep asks again.
      const running = await this.isRunning(workflowId).catch(() => true);
      if (!running && this.claimsMade === claimsMade)
        rmSync(join(this.root, workflowId), { recursive: true, force: true });
    }
  }
}
