import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';

/** A poll lasts a minute, and the server lists a poller for some minutes after its last one. */
const SILENCE_SECONDS = 90;
const WORKFLOW_QUEUE_TYPE = 1;

function describeQueue(
  client: Client,
  name: string,
): Promise<temporal.api.workflowservice.v1.DescribeTaskQueueResponse> {
  const { namespace } = client.options;
  return client.workflowService.describeTaskQueue({
    namespace,
    taskQueue: { name },
    taskQueueType: WORKFLOW_QUEUE_TYPE,
  });
}

/** The identities of the workers that have polled a queue lately. */
export async function pollersOf(client: Client, taskQueue: string): Promise<string[]> {
  const { pollers } = await describeQueue(client, taskQueue);
  return pollers
    .filter(({ lastAccessTime }) => Date.now() / 1000 - Number(lastAccessTime?.seconds) < SILENCE_SECONDS)
    .map(({ identity }) => identity ?? '');
}

/** Whether the queue's tasks go to a deployment of serverless workers, none of which polls until it is woken. */
export async function hasDeployment(client: Client, taskQueue: string): Promise<boolean> {
  const { versioningInfo } = await describeQueue(client, taskQueue);
  return Boolean(versioningInfo?.currentDeploymentVersion?.buildId);
}

/** Why a client with these keys and this worker cannot read each other, if its identity shows that. */
export function keyConflict(identity: string, ours: string[]): string | undefined {
  const [, name, listed] = /^(\d+@\S+)(?: keys=(\S+))?$/.exec(identity) ?? [];
  if (name === undefined) return undefined;
  const theirs = listed?.split(',') ?? [];
  if (theirs[0] !== undefined && !ours.includes(theirs[0])) {
    return `The worker ${name} encrypts payloads with the key ${theirs[0]}, which this command lacks.`;
  }
  if (ours[0] !== undefined && !theirs.includes(ours[0])) {
    return `This command encrypts payloads with the key ${ours[0]}, which the worker ${name} lacks.`;
  }
  return undefined;
}
