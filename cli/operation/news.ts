import type { News } from '../../workflows/operation/messages.ts';

/** As many as a workflow keeps. */
const EVENTS_KEPT = 500;

/** The whole status, from an earlier one and the answer to a query that said how much of it was heard. */
export function withNews(known: News | undefined, news: News): News {
  if (known?.heard === undefined || known.heard.runId !== news.heard?.runId) return news;
  return {
    ...news,
    plan: news.plan ?? known.plan,
    hosts: { ...known.hosts, ...news.hosts },
    events: [...known.events, ...news.events].slice(-EVENTS_KEPT),
  };
}
