import { stripVTControlCharacters } from 'node:util';
import type { Button, KnownBlock, RichTextBlockElement, RichTextText } from '@slack/web-api';
import type { ButtonValue, ChangeGroup, Notice, PlanDigest, Sample } from './notice.ts';

export interface Subject {
  type: string;
  workflowId: string;
  runId: string;
}

export interface SlackMessage {
  /** For notifications. */
  text: string;
  blocks: KnownBlock[];
}

type Paragraph = RichTextBlockElement;
type Of<Kind> = Extract<Notice, { kind: Kind }>;

/** Slack documents 3,000 characters for a text. It also refuses whole messages from about 13,000. */
const LONGEST_TEXT = 2500;
const LONGEST_LIST = 6000;

const LABELS = {
  approve: 'Approve',
  reject: 'Reject',
  pause: 'Pause',
  resume: 'Resume',
  skip: 'Skip',
  cancel: 'Cancel',
};

function clip(text: string, longest: number): string {
  const plain = stripVTControlCharacters(text);
  return plain.length <= longest ? plain : `${plain.slice(0, longest).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** For a message's `text`, where Slack reads `<!channel>` and `<url|label>` even with formatting off. */
function escaped(text: string): string {
  return clip(text, 600).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Slack takes rich text's `text` literally, so nothing in it can become a mention, a link or formatting. */
function words(text: string, longest = LONGEST_TEXT): RichTextText {
  return { type: 'text', text: clip(text, longest) || ' ' };
}

function line(text: string, longest?: number): Paragraph {
  return { type: 'rich_text_section', elements: [words(text, longest)] };
}

function heading(text: string): Paragraph {
  return { type: 'rich_text_section', elements: [{ ...words(text, 400), style: { bold: true } }] };
}

function verbatim(text: string, longest?: number): Paragraph {
  return { type: 'rich_text_preformatted', elements: [words(text, longest)] };
}

function names({ first, total }: Sample<string>): string {
  return first.join(', ') + (total > first.length ? ` and ${total - first.length} more` : '');
}

/** As many items as fit, and a line that owns up to the rest. */
function fitted<T>(
  { first, total }: Sample<T>,
  room: number,
  show: (item: T) => Paragraph[],
  see = 'keelson watch',
): Paragraph[] {
  const shown: Paragraph[][] = [];
  for (const paragraphs of first.map(show)) {
    room -= JSON.stringify(paragraphs).length;
    if (room < 0) break;
    shown.push(paragraphs);
  }
  const rest = total - shown.length;
  return [...shown.flat(), ...(rest > 0 ? [line(`… and ${rest} more, not shown here. See ${see}.`)] : [])];
}

function change({ hosts, action, reason, restarts = [], diff }: ChangeGroup): Paragraph[] {
  const restart = restarts.length > 0 ? ` Restarts ${restarts.join(', ')}.` : '';
  return [line(`• ${names(hosts)}: ${action}. ${reason}${restart}`, 1000), ...(diff ? [verbatim(diff, 1000)] : [])];
}

function plan({ hash, path, groups, warnings }: PlanDigest): Paragraph[] {
  return [
    heading(`Plan ${hash}${path?.length ? `: ${path.join(' → ')}` : ''}`),
    ...(groups.total === 0 ? [line('No changes.')] : fitted(groups, LONGEST_LIST, change)),
    ...fitted(warnings, 1500, (warning) => [line(`Warning: ${warning}`, 400)]),
  ];
}

function button(name: keyof typeof LABELS, value: ButtonValue): Button {
  const plain = (text: string): Button['text'] => ({ type: 'plain_text', text });
  const base: Button = { type: 'button', action_id: name, text: plain(LABELS[name]), value: JSON.stringify(value) };
  if (name === 'approve' || name === 'resume') return { ...base, style: 'primary' };
  if (name === 'pause' || name === 'skip') return base;
  const text = plain('This ends the operation. To go on, someone has to start it again.');
  return {
    ...base,
    style: 'danger',
    confirm: { title: plain('End it?'), text, confirm: plain('End it'), deny: plain('Back') },
  };
}

function message(text: string, paragraphs: Paragraph[], buttons: Button[] = []): SlackMessage {
  const blocks: KnownBlock[] = [{ type: 'rich_text', elements: paragraphs }];
  if (buttons.length > 0) blocks.push({ type: 'actions', elements: buttons });
  return { text: escaped(text), blocks };
}

function operation(notice: Of<'operation'>, title: string, run: ButtonValue): SlackMessage {
  const { inventory, by, state = 'replaced by a newer plan', approval, offer } = notice;
  const summary = `${title}: ${state.replaceAll('-', ' ')}`;
  const verdict = { ...run, planHash: notice.plan?.hash };
  const buttons = {
    verdict: [button('approve', verdict), button('reject', verdict)],
    pause: [button('pause', run), button('cancel', run)],
    resume: [button('resume', { ...run, wait: 0 }), button('cancel', run)],
  };
  const paragraphs = [
    heading(summary),
    line(`Inventory ${inventory}${by ? `, started by ${by}` : ''}`, 500),
    ...(notice.plan ? plan(notice.plan) : []),
    ...(approval ? [heading(approval)] : []),
  ];
  return message(summary, paragraphs, offer && buttons[offer]);
}

function progress({ lines, missed }: Of<'progress'>, title: string): SlackMessage {
  const shown = fitted(lines, LONGEST_LIST, ({ step, state, hosts, detail }) => [
    line(`${step}: ${state}${hosts.total > 0 ? ` on ${names(hosts)}` : ''}${detail ? `. ${detail}` : ''}`, 700),
  ]);
  return message(
    `${title}: progress`,
    missed > 0 ? [line(`${missed} earlier events are not shown.`), ...shown] : shown,
  );
}

function wait({ id, host, step, reason, canSkip, answer }: Of<'wait'>, title: string, run: ButtonValue): SlackMessage {
  const what = `${host === undefined ? '' : `${host}: `}${step}`;
  if (answer) return message(`${title}: ${what}. ${answer}`, [heading(what), verbatim(reason), line(answer)]);
  const choices = canSkip ? (['resume', 'skip', 'cancel'] as const) : (['resume', 'cancel'] as const);
  return message(
    `${title} needs a person. ${what}`,
    [heading(`${title} needs a person. ${what}`), verbatim(reason)],
    choices.map((choice) => button(choice, { ...run, wait: id })),
  );
}

function outcome({ state, error, skipped }: Of<'outcome'>, title: string): SlackMessage {
  return message(`${title}: ${state}`, [
    heading(`${title}: ${state}`),
    ...(error ? [verbatim(error)] : []),
    ...(skipped.total > 0 ? [line(`Skipped: ${names(skipped)}`)] : []),
  ]);
}

function drift({ inventory, groups, obstacles }: Of<'drift'>): SlackMessage {
  const finding = obstacles.total > 0 ? 'could not be checked in full' : 'matches its inventory';
  const summary = `${clip(inventory, 300)} ${groups.total > 0 ? 'has drifted' : finding}`;
  return message(summary, [
    heading(summary),
    ...(groups.total > 0 ? [line('keelson apply would change this:')] : []),
    ...fitted(groups, LONGEST_LIST, change, 'keelson plan'),
    ...fitted(obstacles, 2500, (obstacle) => [line(obstacle, 800)], 'keelson status'),
  ]);
}

export function sentence(text: string): SlackMessage {
  return message(text, [line(text)]);
}

export function render(notice: Notice, { type, workflowId, runId }: Subject): SlackMessage {
  const title = `${type} ${clip(workflowId, 200)}`;
  switch (notice.kind) {
    case 'operation':
      return operation(notice, title, { workflowId, runId });
    case 'progress':
      return progress(notice, title);
    case 'wait':
      return wait(notice, title, { workflowId, runId });
    case 'drift':
      return drift(notice);
    case 'outcome':
      return outcome(notice, title);
  }
}
