import type { JsonObject } from '../../cluster/json.ts';
import type { Login } from '../../cluster/login.ts';

/** Ansible's form for text that is never a template. */
function unsafe(text: string | undefined): JsonObject | undefined {
  return text === undefined ? undefined : { __ansible_unsafe: text };
}

/** What the command line may have added to the inventory's way in. Ansible reads the rest from the inventory itself. */
export function ansibleLogin(login: Login, defaults: JsonObject): JsonObject {
  // Naming one of the usual keys would keep ssh from trying the others.
  const keyWasGiven = 'ansible_private_key_file' in defaults || 'ansible_ssh_private_key_file' in defaults;
  const variables = {
    ansible_user: unsafe(login.user),
    ansible_ssh_private_key_file: unsafe(keyWasGiven ? login.identityFiles[0] : undefined),
    ansible_password: unsafe(login.password),
    ansible_become_password: unsafe(login.sudoPassword),
  };
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined)) as JsonObject;
}
