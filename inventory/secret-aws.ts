/** Secrets in AWS Secrets Manager. The SDK finds the credentials, the region and the endpoint, as AWS's CLI does. */
import { isObject } from '../cluster/json.ts';
import { NeedsPerson } from '../cluster/problem.ts';

/** Activities start by the hundred and each opens its own secrets. A corrected one must still be seen on `resume`. */
const REMEMBERED_MS = 5000;
const PASSING = /Throttl|TooManyRequests|Timeout|InternalService/;

const recent = new Map<string, Promise<string>>();

async function ask(id: string): Promise<string> {
  const { GetSecretValueCommand, SecretsManagerClient } = await import('@aws-sdk/client-secrets-manager');
  const region = /^arn:[\w-]+:secretsmanager:([a-z\d-]+):/.exec(id)?.[1];
  const client = new SecretsManagerClient(region === undefined ? {} : { region });
  try {
    const command = new GetSecretValueCommand({ SecretId: id });
    const { SecretString, SecretBinary } = await client.send(command, { abortSignal: AbortSignal.timeout(15_000) });
    return SecretString ?? Buffer.from(SecretBinary ?? []).toString();
  } catch (error) {
    const { name, message, code, $fault } = error as NodeJS.ErrnoException & { $fault?: string };
    // A parser's message quotes the answer that it could not read.
    const cause = `The worker cannot read the secret ${id} in AWS Secrets Manager (${name === 'SyntaxError' ? name : `${name}: ${message}`}).`;
    if ($fault === 'server' || code !== undefined || name === 'AbortError' || PASSING.test(name))
      throw new Error(cause);
    throw new NeedsPerson(`${cause} Check its name, the region and the worker's rights.`);
  } finally {
    client.destroy();
  }
}

function wholeSecret(id: string): Promise<string> {
  let answer = recent.get(id);
  if (answer === undefined) {
    answer = ask(id);
    recent.set(id, answer);
    const forget = (): boolean => recent.delete(id);
    answer.then(() => setTimeout(forget, REMEMBERED_MS).unref(), forget);
  }
  return answer;
}

/** Undefined if the text is no JSON object. */
export function fieldsIn(text: string): Map<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(text.replace(/^\uFEFF/, ''));
    return isObject(parsed) ? new Map(Object.entries(parsed)) : undefined;
  } catch {
    return undefined;
  }
}

/** `reference` is `ID` or `ID#KEY`: no name in Secrets Manager has a `#`. */
export async function awsSecret(reference: string): Promise<string> {
  const [, id = '', key] = /^([^#]*)(?:#(.*))?$/s.exec(reference) ?? [];
  const text = await wholeSecret(id);
  // `--secret-string file://…` keeps what an editor put around the secret.
  if (key === undefined) return text.replace(/^\uFEFF|\r?\n$/g, '');
  const value = fieldsIn(text)?.get(key);
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  throw new NeedsPerson(`The secret ${id} is not a JSON object with text under "${key}". Correct one or the other.`);
}
