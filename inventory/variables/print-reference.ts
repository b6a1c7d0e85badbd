import { referencePage } from './reference.ts';

process.stdout.write(referencePage());
