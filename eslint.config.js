import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const LAYERS = ['cluster', 'inventory', 'workflows', 'activities', 'workers', 'cli'];

const ours = (folders) => `^(\\.\\./)+(${folders.join('|')})/`;

/** What one folder may import: other folders whole or for their types alone, and packages it must stay away from. */
function layer(folder, { whole = [], types = [], banned = [] }) {
  const closed = [...LAYERS, 'infra', 'test'].filter((other) => ![folder, ...whole, ...types].includes(other));
  const patterns = [{ regex: ours(closed), message: `${folder}/ may not import this folder.` }, ...banned];
  if (types.length > 0) {
    patterns.push({ regex: ours(types), allowTypeImports: true, message: `${folder}/ may import only types from it.` });
  }
  return { files: [`${folder}/**`], rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist/', '**/fixtures/'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] } },
  {
    files: LAYERS.map((folder) => `${folder}/**/*.ts`),
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
    },
  },
  layer('cluster', {
    banned: [
      { regex: '^(node:(?!crypto$|path$|util$|zlib$)|ssh2$|@temporalio/)', message: 'cluster/ is pure: no I/O.' },
    ],
  }),
  {
    files: ['cluster/**'],
    rules: {
      'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'performance'],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "NewExpression[callee.name='Date'][arguments.length=0], MemberExpression[property.name='now'][object.name='Date']",
          message: 'cluster/ is pure: no clock.',
        },
        { selector: 'Identifier[name=/^random/]', message: 'cluster/ is pure: no randomness.' },
      ],
    },
  },
  layer('inventory', { whole: ['cluster'] }),
  layer('workflows', {
    types: ['cluster', 'activities'],
    banned: [{ regex: '^(node:|ssh2$)', message: 'Workflows hold order alone: do this in an activity.' }],
  }),
  layer('activities', { whole: ['cluster', 'inventory'] }),
  layer('workers', { whole: ['cluster', 'inventory', 'workflows', 'activities'] }),
  layer('cli', {
    whole: ['cluster', 'inventory', 'workflows', 'activities', 'workers'],
    banned: [{ regex: '^ssh2$|/activities/ssh/', message: 'The CLI never opens SSH itself.' }],
  }),
);
