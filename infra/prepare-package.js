// npm's `prepare` step. It builds the clone that npm makes for a git URL, and does nothing anywhere else.
import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';

const { _PACOTE_NO_PREPARE_: inClone, npm_config_global: global, npm_config_location: location } = process.env;

function npm(...args) {
  execFileSync('npm', [...args, '--global=false', '--location=project', '--prefix', '.'], { stdio: 'inherit' });
}

// npm passes --global on to its install in the clone. That install so gets no build tools, and makes the package's
// place a link to the clone, which npm then deletes. package.json bundles one dependency only because npm then
// unpacks the package before all the others, and none of them is on its way into that place meanwhile.
if (inClone && (global === 'true' || location === 'global')) {
  const place = join(process.env.npm_config_global_prefix, 'lib/node_modules/keelson');
  if (lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(place) === realpathSync('.')) {
    unlinkSync(place);
    mkdirSync(place);
  }
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
if (inClone) npm('run', 'build');
