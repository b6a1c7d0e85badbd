import { X509Certificate } from 'node:crypto';
import type { AdoptionRecord } from '../../cluster/adoption/record.ts';
import type { HostRecord, LeaseHolder, LeaseRecord, Observation, ReachedHost } from '../../cluster/facts.ts';
import { normalName } from '../../cluster/render/kubeadm.ts';
import type { Applied } from '../../cluster/settings.ts';
import { serverOf } from '../../cluster/shared-objects.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { remote, type Attempt, type Session } from '../session.ts';
import { factsScript } from './facts-script.ts';
import { machineOf } from './machine.ts';

export type Sections = Map<string, string>;

export function sectionsOf(output: string): Sections {
  return new Map([...output.matchAll(/\0([^\0]*)\0([^\0]*)/g)].map(([, name = '', text = '']) => [name, text]));
}

function lines(text = ''): string[] {
  return text.split('\n').filter(Boolean);
}

/** The sections whose names start with a word, by the rest of their names. */
export function family(sections: Sections, word: string): [string, string][] {
  return [...sections]
    .filter(([name]) => name.startsWith(`${word} `))
    .map(([name, text]) => [name.slice(word.length + 1), text]);
}

/** A lease file is its token on one line, then its holder as JSON unless it has been released. */
export function parseLease(text = ''): LeaseRecord {
  const [token = '', holder] = lines(text);
  return { epoch: parseInt(token, 10) || 0, ...(holder && { holder: JSON.parse(holder) as LeaseHolder }) };
}

export function filesOf(sections: Sections): Observation['files'] {
  const access = new Map(
    lines(sections.get('access')).map((line) => {
      const [mode = '', owner = '', group = '', ...path] = line.split(' ');
      return [path.join(' '), { mode, owner, group }];
    }),
  );
  const files: Observation['files'] = {};
  for (const [name, applied] of family(sections, 'applied')) {
    const [component, path] = [name.slice(0, name.indexOf('/')), name.slice(name.indexOf('/'))];
    const [content, found] = [sections.get(`live ${path}`), access.get(path)];
    (files[component] ??= {})[path] = {
      applied,
      live: content !== undefined && found ? { content, ...found } : undefined,
    };
  }
  return files;
}

function sysctlsOf(sections: Sections): Observation['sysctls'] {
  const refused = lines(sections.get('unwritable'));
  return Object.fromEntries(
    family(sections, 'sysctl').map(([name, value]) => {
      const [access, key = ''] = name.split(' ');
      return [key, { value: value.trim(), writable: access === 'rw' && !refused.includes(key) }];
    }),
  );
}

function programsOf(sections: Sections): Observation['programs'] {
  return Object.fromEntries(
    family(sections, 'program').map(([program, text]) => {
      const [version, signature = ''] = lines(text);
      return [program, { version, replaced: signature !== sections.get(`signature ${program}`)?.trim() }];
    }),
  );
}

export function namesIn(pem: string | undefined): string[] {
  if (!pem?.includes('END CERTIFICATE')) return [];
  const names = new X509Certificate(pem).subjectAltName?.split(', ') ?? [];
  return names.map((name) => normalName(name.slice(name.indexOf(':') + 1)));
}

function activeUnits(text = ''): string[] {
  const active = text.split('\n\n').filter((unit) => /^ActiveState=active$/m.test(unit));
  return active.flatMap((unit) => /^Id=(.*?)(\.service)?$/m.exec(unit)?.[1] ?? []);
}

/** `asked` and `answered` are the worker's clock before and after, in seconds. */
export function parseFacts(output: string, asked: number, answered: number): ReachedHost {
  const sections = sectionsOf(output);
  const text = (name: string): string => sections.get(name) ?? '';
  const clock = parseFloat(text('clock'));
  const observation: Observation = {
    machine: machineOf(text),
    machineId: text('machine-id').trim(),
    clockAhead: [clock - answered, clock - asked],
    missingTools: lines(text('missing')),
    listeningPorts: [...text('ports').matchAll(/^LISTEN\s+\d+\s+\d+\s+\S+:(\d+)/gm)].map(([, port]) => Number(port)),
    swapOn: lines(text('swaps')).length > 1,
    hostsEntry: text('hosts').trim(),
    sysctls: sysctlsOf(sections),
    activeUnits: activeUnits(text('units')),
    lease: parseLease(text('lease')),
    programs: programsOf(sections),
    files: filesOf(sections),
    settings: Object.fromEntries(
      family(sections, 'settings').map(([name, json]) => [name, JSON.parse(json) as Applied]),
    ),
    owed: lines(text('owed')),
    kubeletConfig: fromYaml(text('kubelet')),
    kubeletEndpoint: serverOf(text('server')),
    manifests: Object.fromEntries(family(sections, 'manifest').map(([pod, yaml]) => [pod, fromYaml(yaml)])),
    certificateNames: namesIn(sections.get('certificate')),
    encryptionConfig: sections.has('encryption') ? fromYaml(text('encryption')) : undefined,
    ...(sections.has('command') && { kubeletCommand: lines(text('command')).slice(1) }),
    ...(sections.has('adoption') && { adoption: JSON.parse(text('adoption')) as AdoptionRecord }),
  };
  if (sections.has('record')) {
    const record = JSON.parse(text('record')) as HostRecord;
    return record.state === 'member'
      ? { ...observation, state: 'member', record }
      : { ...observation, state: 'joining', record };
  }
  const [trace] = lines(text('traces'));
  return trace ? { ...observation, state: 'foreign', evidence: `it has ${trace}` } : { ...observation, state: 'blank' };
}

/** Everything about a host, in one round trip. */
export async function observe(session: Attempt & Pick<Session, 'cluster'> & { host: HostSpec }): Promise<ReachedHost> {
  const asked = Date.now() / 1000;
  const output = await remote(session, session.host).read('read its facts', factsScript(session.cluster, session.host));
  return parseFacts(output, asked, Date.now() / 1000);
}
