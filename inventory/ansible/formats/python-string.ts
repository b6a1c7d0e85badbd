const SIMPLE = new Map(
  Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', '\\': '\\', "'": "'", '"': '"' }),
);

/** Resolves the backslash escapes of a Python string. An unknown one stays as it is. */
export function unescaped(text: string): string {
  return text.replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|[0-7]{1,3}|.)/gs, (all, code: string) => {
    if (/^[0-7]/.test(code)) return String.fromCodePoint(parseInt(code, 8));
    return code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : (SIMPLE.get(code) ?? all);
  });
}
