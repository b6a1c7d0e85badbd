import { split } from 'shlex';
import { parseOption, type SshOption } from './ssh-options.ts';

export type Argument = Pick<SshOption, 'name' | 'label' | 'words'>;

const OPTION_OF_FLAG = new Map([
  ['B', 'bindinterface'],
  ['b', 'bindaddress'],
  ['c', 'ciphers'],
  ['D', 'dynamicforward'],
  ['E', 'loglevel'],
  ['e', 'escapechar'],
  ['F', 'configfile'],
  ['I', 'pkcs11provider'],
  ['i', 'identityfile'],
  ['J', 'proxyjump'],
  ['L', 'localforward'],
  ['l', 'user'],
  ['m', 'macs'],
  ['p', 'port'],
  ['R', 'remoteforward'],
  ['S', 'controlpath'],
]);
const HARMLESS_FLAGS = '246AaCgKkMqTtvXxYy';

/** The options in a command line for `ssh`. Throws if it cannot be read, without repeating more than a flag of it. */
export function parseArguments(text: string): Argument[] {
  const options: Argument[] = [];
  const words = split(text).values();
  for (const word of words) {
    if (!word.startsWith('-')) throw new Error('it has a word that belongs to no option; a quote may be missing');
    const at = word.split('').findIndex((letter, index) => index > 0 && !HARMLESS_FLAGS.includes(letter));
    if (at < 0) continue;
    const flag = word.charAt(at);
    const name = OPTION_OF_FLAG.get(flag);
    if (name === undefined && flag !== 'o') throw new Error(`Keelson lacks the flag -${flag}`);
    const value = word.slice(at + 1) || words.next().value;
    if (!value) throw new Error(`-${flag} has no value`);
    options.push(name === undefined ? parseOption(value) : { name, label: `-${flag}`, words: [value] });
  }
  return options;
}
