import { CancellationScope, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { holdForPlan, recordIgnored, vote } from './approval.ts';
import { causeOf, refuse } from './errors.ts';
import { newsQuery, signals, type Steering, updates, type Verdict } from './messages.ts';
import { news } from './news.ts';
import { cancel, type Effect, pause, resume, skip } from './steering.ts';

type Message = Steering & Partial<Verdict>;
type Name = keyof typeof signals;

const LONGEST = new Map(Object.entries({ by: 200, host: 255, planHash: 200, reason: 2000, proof: 16_000 }));

const EFFECTS: Record<Name, (message: Message) => Effect> = {
  approve: (message) => vote('approve', message),
  reject: (message) => vote('reject', message),
  pause,
  resume,
  skip,
  cancel,
};

/** People type these by hand. A misspelt `host` must not turn a `skip` of one host into a `skip` of all. */
function read(input: unknown): Message {
  if (input === undefined || input === null) return {};
  if (typeof input !== 'object' || Array.isArray(input)) refuse('The input must be a JSON object.');
  const fields = Object.entries(input).filter(([, value]) => value !== null && value !== undefined);
  for (const [field, value] of fields) {
    const longest = LONGEST.get(field);
    if (field === 'wait') {
      if (!Number.isInteger(value)) refuse('"wait" must be the number of a wait in the status.');
    } else if (longest === undefined) {
      refuse(`"${field.slice(0, 50)}" is not a known field. Those are: wait, ${[...LONGEST.keys()].join(', ')}.`);
    } else if (typeof value !== 'string' || value.length > longest) {
      refuse(`"${field}" must be text of at most ${longest} characters.`);
    }
  }
  const message: Message = Object.fromEntries(fields);
  return { ...message, by: message.by?.trim() || undefined };
}

function install(name: Name): void {
  // Handlers run in the root scope, which `temporal workflow cancel` cancels.
  const act = (message: Message): Promise<string> =>
    CancellationScope.nonCancellable(async () => EFFECTS[name](message)());

  setHandler(defineSignal<[unknown?]>(signals[name].name), async (input) => {
    try {
      const message = read(input);
      if ((name === 'approve' || name === 'reject') && holdForPlan(name, message)) return;
      await act(message);
    } catch (error) {
      recordIgnored(name, error);
    }
  });
  setHandler(
    defineUpdate<string, [unknown?]>(updates[name].name),
    (input) => act(read(input)).catch((error: unknown) => refuse(causeOf(error))),
    { validator: (input?: unknown) => void EFFECTS[name](read(input)) },
  );
}

export function installHandlers(): void {
  setHandler(newsQuery, news);
  for (const name of Object.keys(EFFECTS) as Name[]) install(name);
}
