import { sh } from '../../cluster/shell.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';

export async function waitUntilClosed(session: NodeSession, what: string, port: number): Promise<void> {
  await until(session, `${what} on ${session.host.name} to stop`, async () => {
    const listeners = await here(session).read('list its ports', sh`ss -Hltn ${`sport = :${port}`}`);
    if (listeners.trim() !== '') notYet(`Something still listens on port ${port}.`);
  });
}
