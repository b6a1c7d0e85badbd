import { createHash, getHashes } from 'node:crypto';
import { Refused } from '../../../cluster/problem.ts';
import { parseYaml } from '../formats/yaml.ts';
import { joined, repeated, spendText } from './limits.ts';
import { compare } from './operators.ts';
import { str } from './printing.ts';
import { asInteger, asString, entries, isDict, items, taking, TemplateError, truthy } from './values.ts';
import type { Data, Operation } from './values.ts';
import { dumpYaml } from './yaml-dump.ts';

const ANSIBLE_UUID_NAMESPACE = '361E6D51-FAEC-444A-9079-341386DA8E2E';

interface JsonStyle {
  indent?: string;
  sortKeys: boolean;
  ascii: boolean;
  separators: string[];
}

/** Python's `json.dumps`, whose spacing ends up in files and hashes. */
function dumpJson(value: Data, style: JsonStyle, margin = '\n'): string {
  if (typeof value === 'string') {
    spendText(value.length);
    const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return style.ascii ? JSON.stringify(value).replace(/[^ -\x7f]/g, escape) : JSON.stringify(value);
  }
  if (value === null || typeof value === 'boolean') return String(value);
  if (!Array.isArray(value) && !isDict(value)) return str(value);
  const [comma = '', colon = ''] = style.separators;
  const [inner, outer] = style.indent === undefined ? ['', ''] : [margin + style.indent, margin];
  const wrap = (open: string, parts: string[], close: string): string =>
    parts.length === 0 ? open + close : open + inner + joined(parts, comma + inner) + outer + close;
  if (Array.isArray(value))
    return wrap(
      '[',
      value.map((item) => dumpJson(item, style, inner)),
      ']',
    );
  const pairs = style.sortKeys ? entries(value).sort(([a], [b]) => compare(a, b)) : entries(value);
  return wrap(
    '{',
    pairs.map(([key, item]) => dumpJson(String(key), style) + colon + dumpJson(item, style, inner)),
    '}',
  );
}

function toJson(usualIndent: Data, usualSorting: boolean): Operation {
  return taking(
    'indent sort_keys ensure_ascii separators',
    (
      value,
      width = usualIndent,
      sortKeys = usualSorting,
      ascii = true,
      separators = width === null ? [', ', ': '] : [',', ': '],
    ) =>
      dumpJson(value, {
        indent: width === null ? undefined : repeated(' ', asInteger(width)),
        sortKeys: truthy(sortKeys),
        ascii: truthy(ascii),
        separators: items(separators).map(asString),
      }),
  );
}

function parsed(text: string, format: 'JSON' | 'YAML'): Data {
  try {
    if (format === 'JSON') JSON.parse(text);
    // With no vault and nothing trusted as a template, what was written is plain data.
    return parseYaml(text, { file: format, literal: true }).root as Data;
  } catch (error) {
    if (error instanceof Refused || error instanceof SyntaxError) throw new TemplateError(`the text is not ${format}`);
    throw error;
  }
}

function digest(value: Data, algorithm: Data = 'sha1'): string {
  if (!getHashes().includes(str(algorithm))) throw new TemplateError('this hash is not known', str(algorithm));
  return createHash(str(algorithm)).update(str(value)).digest('hex');
}

function uuid(value: Data, namespace: Data = ANSIBLE_UUID_NAMESPACE): string {
  const bytes = createHash('sha1').update(str(namespace).replaceAll('-', ''), 'hex').update(str(value)).digest();
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function percentEncoded(value: Data): string {
  return encodeURIComponent(Buffer.from(str(value)).toString()).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function toYaml(usualIndent: number, nice: boolean): Operation {
  return taking(
    'indent width sort_keys default_flow_style',
    (value, indent = usualIndent, _width, sortKeys = true, flow = nice ? false : null) =>
      dumpYaml(value, {
        indent: asInteger(indent),
        sortKeys: truthy(sortKeys),
        flow: flow === null ? 'leaves' : truthy(flow),
      }),
  );
}

export const ENCODING_FILTERS: Record<string, Operation> = {
  to_json: toJson(null, false),
  to_nice_json: toJson(4, true),
  tojson: (value, positional, keywords) =>
    str(toJson(null, true)(value, positional, keywords)).replace(
      /[<>&']/g,
      (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`,
    ),
  to_yaml: toYaml(2, false),
  to_nice_yaml: toYaml(4, true),
  from_json: taking('', (text) => parsed(asString(text), 'JSON')),
  from_yaml: taking('', (text) => (typeof text === 'string' ? parsed(text, 'YAML') : text)),
  b64encode: taking('', (value) => Buffer.from(str(value)).toString('base64')),
  b64decode: taking('', (value) => Buffer.from(str(value), 'base64').toString()),
  hash: taking('hashtype', digest),
  checksum: taking('', digest),
  sha1: taking('', digest),
  md5: taking('', (value) => digest(value, 'md5')),
  to_uuid: taking('namespace', uuid),
  urlencode: taking('', (value) => {
    if (!isDict(value)) return percentEncoded(value).replaceAll('%2F', '/');
    return joined(
      entries(value).map((pair) => pair.map(percentEncoded).join('=')),
      '&',
    ).replaceAll('%20', '+');
  }),
};
