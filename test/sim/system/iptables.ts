/** Chains of rules, kept as text. Only a rule that rejects a port has an effect. */
import type { Host } from '../host.ts';
import { NotSimulated, type Program } from '../program.ts';
import { slot } from '../state.ts';
import { asLines, complain, linesOf } from '../tools/options.ts';

type Chains = Map<string, string[]>;

/** By program and table, as in `iptables filter`. */
export const firewall = slot('firewall', () => new Map<string, Chains>());

const BUILT_IN: Record<string, string[]> = {
  filter: ['INPUT', 'FORWARD', 'OUTPUT'],
  nat: ['PREROUTING', 'INPUT', 'OUTPUT', 'POSTROUTING'],
};

function tableOf(host: Host, family: string, table: string): Chains {
  const [tables, builtIn] = [firewall(host), BUILT_IN[table]];
  if (builtIn === undefined) throw new NotSimulated(`the table ${table}`);
  if (!tables.has(`${family} ${table}`)) tables.set(`${family} ${table}`, new Map(builtIn.map((chain) => [chain, []])));
  return tables.get(`${family} ${table}`)!;
}

/** Gives what went wrong, if anything. */
function change(chains: Chains, [verb, chain = '', ...words]: string[]): string | undefined {
  const [rules, rule] = [chains.get(chain), words.join(' ')];
  if (rules === undefined) return 'No chain/target/match by that name.';
  if ((verb === '-C' || verb === '-D') && !rules.includes(rule))
    return 'Bad rule (does a matching rule exist in that chain?).';
  if (verb === '-A') rules.push(rule);
  else if (verb === '-I') rules.unshift(rule);
  else if (verb === '-D') rules.splice(rules.indexOf(rule), 1);
  else if (verb === '-F') rules.length = 0;
  else if (verb === '-X') chains.delete(chain);
  else if (verb !== '-C' && verb !== '-S') throw new NotSimulated(`iptables ${verb}`);
  return undefined;
}

const listed = (chain: string, rules: string[] = []): string[] => rules.map((rule) => `-A ${chain} ${rule}`);

function programsOf(family: string): Record<string, Program> {
  return {
    [family](call) {
      const args = call.args.filter((word) => word !== '-w');
      const chains = tableOf(call.host, family, args[0] === '-t' ? args.splice(0, 2)[1]! : 'filter');
      const problem = change(chains, args);
      if (problem) return complain(call, `${family}: ${problem}`);
      if (args[0] === '-S') call.out(asLines(listed(args[1]!, chains.get(args[1]!))));
    },
    [`${family}-save`](call) {
      for (const table of Object.keys(BUILT_IN)) {
        const chains = [...tableOf(call.host, family, table)];
        const heads = chains.map(([chain]) => `:${chain} ${BUILT_IN[table]!.includes(chain) ? 'ACCEPT' : '-'} [0:0]`);
        call.out(asLines([`*${table}`, ...heads, ...chains.flatMap((chain) => listed(...chain)), 'COMMIT']));
      }
    },
    [`${family}-restore`](call) {
      if (!call.args.includes('--noflush')) throw new NotSimulated(`${family}-restore of whole tables`);
      let chains: Chains = new Map();
      for (const words of linesOf(call.read('-')).map((line) => line.split(' '))) {
        const [first = ''] = words;
        if (first.startsWith('*')) chains = tableOf(call.host, family, first.slice(1));
        else if (first.startsWith(':')) chains.set(first.slice(1), []);
        else if (first.startsWith('-') && change(chains, words))
          return complain(call, `${family}-restore: a line failed`);
      }
    },
  };
}

export const IPTABLES = { ...programsOf('iptables'), ...programsOf('ip6tables') };

export function rejects(host: Host, port: number): boolean {
  const rules = firewall(host).get('iptables filter')?.get('INPUT') ?? [];
  return rules.some((rule) => rule.includes(`--dport ${port} -j REJECT`));
}
