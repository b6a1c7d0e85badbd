// Where the time went, from lines of output and the moments at which they came.
import { between, type Reading, sum } from './meter.ts';

export interface Line {
  text: string;
  /** Counted from the start of the command. */
  at: Reading;
}

const EVENT = /^\[[^\]]+\] (?:(node\d+): )?(.+): (started|done)$/;
const LONG_WAIT_SECONDS = 3;
/** The kubelet says the same thing every second or two while it lasts. */
const REPEAT_SECONDS = 5;

const column = (seconds: number): string => seconds.toFixed(1).padStart(7);

/** A line for each step of Keelson's, with the CPU that its host, or else all hosts, used meanwhile. */
export function stepProfile(lines: Line[]): string {
  const events = lines.flatMap(({ text, at }) => {
    const [, host, step, state] = EVENT.exec(text) ?? [];
    return state === undefined ? [] : [{ host, name: host ? `${host}: ${step}` : step, state, at }];
  });
  const rows = events.flatMap(({ host, name, state, at }, index) => {
    const end = events.slice(index).find((later) => later.name === name && later.state === 'done');
    if (state !== 'started' || end === undefined) return [];
    const { time, hosts } = between(at, end.at);
    const cpu = host === undefined ? sum(Object.values(hosts)) : (hosts[host] ?? 0);
    return [`${[at.time, time, cpu].map(column).join('')}  ${name}`];
  });
  return ['  start   took    CPU', ...rows].join('\n');
}

function stamped(log: string): { time: number; text: string }[] {
  return [...log.matchAll(/^(\d+\.\d+) (.*)$/gm)].map(([, time, text = '']) => ({ time: Number(time), text }));
}

/**
 * Each of kubeadm's lines that ended a long silence, among what the kubelet said of mirror pods meanwhile. In both logs
 * a line begins with its time in seconds.
 */
export function upgradeProfile(kubeadmLog: string, kubeletLog: string): string {
  const lines = stamped(kubeadmLog);
  const [start = 0, end = 0] = [lines[0]?.time, lines.at(-1)?.time];
  const waits = lines.flatMap(({ time, text }, index) => {
    const silence = time - (lines[index - 1]?.time ?? time);
    return silence < LONG_WAIT_SECONDS ? [] : [{ time, text: `${column(silence)}  ${text}` }];
  });
  const mirrors = stamped(kubeletLog).flatMap(({ time, text }) => {
    const message = /\] "([^"]*(?:mirror pod|Trying to delete pod)[^"]*)"/i.exec(text)?.[1];
    const [pod = '', cause = ''] = [/ pod="(?:.*?\/)?(.*?)"/, / err="(.*?[^\\])"/].map(
      (field) => field.exec(text)?.[1],
    );
    const said = `${' '.repeat(7)}    kubelet: ${message}: ${pod} ${cause.slice(-60)}`;
    return message === undefined || time < start || time > end ? [] : [{ time, text: said }];
  });
  const news = mirrors.filter(({ time, text }, index) =>
    mirrors.slice(0, index).every((before) => before.text !== text || time - before.time > REPEAT_SECONDS),
  );
  const rows = [...waits, ...news]
    .toSorted((a, b) => a.time - b.time)
    .map(({ time, text }) => `${column(time - start)}${text.trimEnd()}`);
  return ['     at  after', ...rows, `${column(end - start)}         kubeadm ends`].join('\n');
}
