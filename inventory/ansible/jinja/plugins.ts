import { orUndefined, TemplateError, Undefined } from './values.ts';
import type { Data, Keywords, Operation } from './values.ts';

/** Filters, tests and lookups answer to their short names, and to those with their collection in front. */
export function shortName(name: string): string {
  return name.replace(/^(ansible\.(builtin|legacy|utils|netcommon)|community\.general)\./, '');
}

export type Apply = (name: string, subject: Data, positional: Data[], keywords: Keywords) => Data;

/** Applies filters or tests by name. Given anything undefined, all but the `lenient` ones are undefined too. */
export function applying(kind: string, operations: ReadonlyMap<string, Operation>, lenient: string[]): Apply {
  return (fullName, subject, positional, keywords) => {
    const name = operations.has(fullName) ? fullName : shortName(fullName);
    const operation = operations.get(name);
    if (operation === undefined) throw new TemplateError(`this ${kind} is not supported`, fullName);
    if (!lenient.includes(name)) {
      const missing = [subject, ...positional, ...keywords.values()].find((value) => value instanceof Undefined);
      if (missing !== undefined) return missing;
    }
    try {
      return orUndefined(() => operation(subject, positional, keywords));
    } catch (error) {
      if (!(error instanceof TemplateError) || error.site !== undefined) throw error;
      throw new TemplateError(`in the ${kind} ${name}, ${error.message}`, error.detail);
    }
  };
}
