import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

export interface SlackMessage {
  ts: string;
  threadTs?: string;
  /** The notification's text. */
  text: string;
  /** The text of the blocks, a line for each paragraph. */
  body: string;
  /** Each button's value, by its action id. */
  buttons: Record<string, string>;
}

export interface PressOptions {
  /** Where the HTTP listener is, if not where `env` put it. */
  url?: string;
  signingSecret?: string;
  ageSeconds?: number;
}

interface Block {
  type: string;
  elements: { action_id: string; value: string; elements: { text: string }[] }[];
}

const CHANNEL = 'C0KEELSON';

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

/** Undefined for a message that breaks one of Slack's limits. */
function contentOf(form: URLSearchParams): Pick<SlackMessage, 'text' | 'body' | 'buttons'> | undefined {
  const json = form.get('blocks') ?? '[]';
  const blocks = JSON.parse(json) as Block[];
  const elements = (type: string) => blocks.filter((block) => block.type === type).flatMap((block) => block.elements);
  const texts = elements('rich_text').flatMap((paragraph) => paragraph.elements.map((element) => element.text));
  const buttons = Object.fromEntries(elements('actions').map((button) => [button.action_id, button.value]));
  const summary = form.get('text') ?? '';
  const fits =
    blocks.length <= 50 &&
    json.length <= 13_000 &&
    summary.length <= 4000 &&
    texts.every((each) => each.length > 0 && each.length <= 3000) &&
    Object.values(buttons).every((value) => value.length <= 2000);
  return fits ? { text: summary, body: texts.join('\n'), buttons } : undefined;
}

/** Slack on loopback: the Web API methods that Keelson calls, Socket Mode, and people who press buttons. */
export class SlackStandIn {
  readonly messages: SlackMessage[] = [];
  /** The private answers to presses. */
  readonly replies: { user: string; body: string }[] = [];
  /** Each call's method, the failed ones too. */
  readonly calls: string[] = [];
  readonly secrets = {
    botToken: `xoxb-${randomUUID()}`,
    appToken: `xapp-${randomUUID()}`,
    signingSecret: randomBytes(16).toString('hex'),
  };
  /** So many of the next calls get a 429. */
  rateLimits = 0;
  /** For a worker and its listener. */
  env: Record<string, string> = {};

  private condition: 'up' | 'down' | 'hanging' = 'up';
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly acknowledged = new Set<string>();
  private readonly server = createServer((request, response) => void this.serve(request, response));
  private readonly sockets = new WebSocketServer({ server: this.server });

  static async start(mode: 'http' | 'socket' = 'http'): Promise<SlackStandIn> {
    const slack = new SlackStandIn();
    const { botToken, appToken, signingSecret } = slack.secrets;
    slack.env = {
      KEELSON_SLACK_API_URL: `http://127.0.0.1:${await listen(slack.server)}/api/`,
      KEELSON_SLACK_BOT_TOKEN: botToken,
      KEELSON_SLACK_CHANNEL: CHANNEL,
      ...(mode === 'socket'
        ? { KEELSON_SLACK_APP_TOKEN: appToken }
        : { KEELSON_SLACK_SIGNING_SECRET: signingSecret, KEELSON_SLACK_LISTEN: `127.0.0.1:${await freePort()}` }),
    };
    slack.sockets.on('connection', (socket) => {
      socket.on('message', (data) => {
        slack.acknowledged.add(JSON.parse(String(data)).envelope_id);
        slack.changes.emit('change');
      });
      socket.send(JSON.stringify({ type: 'hello', num_connections: 1 }));
      slack.changes.emit('change');
    });
    return slack;
  }

  /** `down` drops every connection. `hanging` holds each call until the condition changes. */
  become(condition: 'up' | 'down' | 'hanging'): void {
    this.condition = condition;
    if (condition === 'down') for (const socket of this.sockets.clients) socket.terminate();
    this.changes.emit('change');
  }

  async until<T>(find: () => T | undefined | false): Promise<T> {
    for (;;) {
      const found = find();
      if (found) return found;
      await once(this.changes, 'change');
    }
  }

  /** Waits for such a message, and returns it as it is now: later edits leave the copy's buttons alone. */
  async message(matches: (message: SlackMessage) => unknown): Promise<SlackMessage> {
    return structuredClone(await this.until(() => this.messages.findLast(matches)));
  }

  /** Presses a button as the member `user`. Returns the HTTP status and, after a 200, the private answer. */
  async press(message: SlackMessage, button: string, user: string, options: PressOptions = {}) {
    const value = message.buttons[button];
    if (value === undefined) throw new Error(`"${message.text}" has no ${button} button.`);
    const payload = {
      type: 'block_actions',
      user: { id: user, username: user.toLowerCase(), team_id: 'T0KEELSON' },
      channel: { id: CHANNEL, name: 'clusters' },
      message: { ts: message.ts, thread_ts: message.threadTs, text: message.text },
      actions: [{ type: 'button', action_id: button, block_id: 'b', value, action_ts: String(Date.now() / 1000) }],
    };
    const before = this.replies.length;
    const status = await (this.env.KEELSON_SLACK_APP_TOKEN
      ? this.overSocket(payload)
      : this.overHttp(payload, options));
    if (status !== 200) return { status, reply: undefined };
    const { body } = await this.until(() => this.replies.slice(before).find((reply) => reply.user === user));
    return { status, reply: body };
  }

  async stop(): Promise<void> {
    this.become('down');
    this.server.close().closeAllConnections();
    await once(this.server, 'close');
  }

  private async overHttp(payload: object, options: PressOptions): Promise<number> {
    const { url, signingSecret = this.secrets.signingSecret, ageSeconds = 0 } = options;
    const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
    const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-slack-request-timestamp': timestamp,
      'x-slack-signature': `v0=${createHmac('sha256', signingSecret).update(`v0:${timestamp}:${body}`).digest('hex')}`,
    };
    const to = url ?? `http://${this.env.KEELSON_SLACK_LISTEN}/slack/events`;
    return (await fetch(to, { method: 'POST', headers, body })).status;
  }

  private async overSocket(payload: object): Promise<number> {
    const socket = await this.until(() => [...this.sockets.clients].findLast((each) => each.readyState === each.OPEN));
    const envelope_id = randomUUID();
    socket.send(JSON.stringify({ type: 'interactive', envelope_id, payload, accepts_response_payload: false }));
    await this.until(() => this.acknowledged.has(envelope_id));
    return 200;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const method = request.url?.replace('/api/', '') ?? '';
    const form = new URLSearchParams(await text(request).catch(() => ''));
    this.calls.push(method);
    this.changes.emit('change');
    await this.until(() => this.condition !== 'hanging');
    if (this.condition === 'down') {
      response.destroy();
    } else if (this.rateLimits > 0) {
      this.rateLimits--;
      response.writeHead(429, { 'retry-after': '1' }).end('{"ok":false,"error":"ratelimited"}');
    } else {
      const result = this.call(method, form, request.headers.authorization);
      const answer = typeof result === 'string' ? { ok: false, error: result } : { ok: true, ...result };
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
      this.changes.emit('change');
    }
  }

  /** Returns the answer's fields, or an error code. */
  private call(method: string, form: URLSearchParams, authorization?: string): object | string {
    const opening = method === 'apps.connections.open';
    if (authorization !== `Bearer ${opening ? this.secrets.appToken : this.secrets.botToken}`) return 'invalid_auth';
    if (opening) return { url: `ws://127.0.0.1:${(this.server.address() as AddressInfo).port}/link` };
    if (method === 'auth.test') return { user: 'keelson', team: 'Platform' };
    if (form.get('channel') !== CHANNEL) return 'channel_not_found';
    if (method === 'conversations.info') return { channel: { id: CHANNEL, is_member: true, is_archived: false } };
    const content = contentOf(form);
    if (!content) return 'invalid_blocks';
    if (method === 'chat.postEphemeral') {
      this.replies.push({ user: form.get('user') ?? '', body: content.body });
      return {};
    }
    if (method === 'chat.postMessage') {
      const ts = `1700000000.${String(this.messages.length + 1).padStart(6, '0')}`;
      this.messages.push({ ts, threadTs: form.get('thread_ts') ?? undefined, ...content });
      return { channel: CHANNEL, ts };
    }
    if (method !== 'chat.update') return 'unknown_method';
    const message = this.messages.find(({ ts }) => ts === form.get('ts'));
    return message ? { channel: CHANNEL, ts: Object.assign(message, content).ts } : 'message_not_found';
  }
}
