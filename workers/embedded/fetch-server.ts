// Prints the path of Temporal's CLI, fetching it first if this machine has none.
import { findTemporal } from './temporal-binary.ts';

try {
  console.log(await findTemporal());
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
