import { ADDRESS_FILTERS } from './address-filters.ts';
import { COLLECTION_FILTERS, reach } from './collection-filters.ts';
import { ENCODING_FILTERS } from './encoding-filters.ts';
import { spendOn } from './limits.ts';
import { member } from './operators.ts';
import { NUMBER_FILTERS } from './number-filters.ts';
import { applying } from './plugins.ts';
import type { Apply } from './plugins.ts';
import { applyTest } from './tests.ts';
import { TEXT_FILTERS } from './text-filters.ts';
import { asString, items, table, taking, TemplateError, truthy, typeName, Undefined } from './values.ts';
import type { Data, Operation } from './values.ts';

const orDefault = taking('default_value boolean', (value, fallback = '', whenEmpty = false) =>
  value instanceof Undefined || (truthy(whenEmpty) && !truthy(value)) ? fallback : value,
);

const elements = (value: Data): Data[] => (truthy(value) ? items(value) : []);

const map: Operation = (subject, [name, ...rest], keywords) => {
  if (name !== undefined) return elements(subject).map((item) => applyFilter(asString(name), item, rest, keywords));
  const [attribute, fallback = null] = [keywords.get('attribute'), keywords.get('default')];
  if (attribute === undefined) throw new TemplateError('expected a filter or an attribute');
  return elements(subject).map((item) => {
    const value = reach(item, attribute);
    return value instanceof Undefined && fallback !== null ? fallback : value;
  });
};

function selecting(keep: boolean, byAttribute: boolean): Operation {
  return (subject, positional, keywords) => {
    const [attribute = null, test, ...rest] = byAttribute ? positional : [null, ...positional];
    return elements(subject).filter((item) => {
      const value = reach(item, attribute);
      return truthy(test === undefined ? value : applyTest(asString(test), value, rest, keywords)) === keep;
    });
  };
}

const FILTERS = table<Operation>({
  ...ADDRESS_FILTERS,
  ...COLLECTION_FILTERS,
  ...ENCODING_FILTERS,
  ...NUMBER_FILTERS,
  ...TEXT_FILTERS,
  default: orDefault,
  d: orDefault,
  map,
  select: selecting(true, false),
  reject: selecting(false, false),
  selectattr: selecting(true, true),
  rejectattr: selecting(false, true),
  type_debug: taking('', typeName),
  extract: taking('container morekeys', (key, container = null, more = null) =>
    [key, ...(Array.isArray(more) ? more : more === null ? [] : [more])].reduce(member, container),
  ),
  mandatory: taking('msg', (value, message) => {
    if (!(value instanceof Undefined)) return value;
    throw new TemplateError(value.reason, typeof message === 'string' ? message : value.detail);
  }),
  ternary: taking('true_val false_val none_val', (value, yes = null, no = null, none = null) => {
    if (value === null && none !== null) return none;
    return truthy(value) ? yes : no;
  }),
});

const LENIENT = ['default', 'd', 'mandatory', 'ternary', 'type_debug'];
/** These take the same time whatever the size of their subject. */
const CONSTANT_TIME = new Set([...LENIENT, 'length', 'count', 'first', 'last']);
const apply = applying('filter', FILTERS, LENIENT);

export const applyFilter: Apply = (name, subject, positional, keywords) => {
  if (CONSTANT_TIME.has(name) && typeof subject !== 'string') return apply(name, subject, positional, keywords);
  spendOn(subject);
  const result = apply(name, subject, positional, keywords);
  spendOn(result);
  return result;
};
