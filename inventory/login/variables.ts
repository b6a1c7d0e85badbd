interface Setting {
  /** Where a host has several of them the last wins, wherever each was set: that is Ansible's rule. */
  names: string[];
  description: string;
  secret?: boolean;
}

export const SETTINGS = {
  address: {
    names: ['ansible_host', 'ansible_ssh_host'],
    description: "The address to connect to. By default, the host's name in the inventory.",
  },
  port: { names: ['ansible_port', 'ansible_ssh_port'], description: 'The SSH port. By default, 22.' },
  user: {
    names: ['ansible_user', 'ansible_ssh_user'],
    description: "The user to log in as. By default, the worker's own. Any user but root needs sudo.",
  },
  password: {
    names: ['ansible_password', 'ansible_ssh_pass', 'ansible_ssh_password'],
    description: 'The SSH password.',
    secret: true,
  },
  keyFile: {
    names: ['ansible_private_key_file', 'ansible_ssh_private_key_file'],
    description: 'The private key to log in with.',
  },
  passphrase: {
    names: ['ansible_private_key_passphrase', 'ansible_ssh_private_key_passphrase', 'keelson_ssh_key_passphrase'],
    description: 'The passphrase of an encrypted private key.',
    secret: true,
  },
  sudoPassword: {
    names: ['ansible_become_password', 'ansible_become_pass', 'ansible_sudo_pass'],
    description: 'The password that sudo asks for.',
    secret: true,
  },
  timeout: {
    names: ['ansible_timeout', 'ansible_ssh_timeout'],
    description: 'Seconds to wait for an SSH server to answer. By default, 10.',
  },
  sshArgs: { names: ['ansible_ssh_args'], description: "Options of `ssh`. They win over Ansible's other variables." },
  commonArgs: {
    names: ['ansible_ssh_common_args'],
    description: 'Options of `ssh`, such as `ProxyJump`, `ProxyCommand` and `UserKnownHostsFile`.',
  },
  extraArgs: { names: ['ansible_ssh_extra_args'], description: 'More options of `ssh`, read last.' },
  hostKeyChecking: {
    names: ['ansible_host_key_checking', 'ansible_ssh_host_key_checking'],
    description: 'If false, the key of a host not yet known is recorded. A changed key is still refused.',
  },
  acceptNewHostKeys: {
    names: ['keelson_accept_new_host_keys'],
    description: 'If true, the key of a host or jump host not yet known is recorded. A changed key is still refused.',
  },
  agentSocket: {
    names: ['keelson_ssh_agent_socket'],
    description: "The SSH agent's socket. By default, the worker's `SSH_AUTH_SOCK`.",
  },
  connection: { names: ['ansible_connection'], description: 'Must be `ssh`, `paramiko` or `smart`.' },
  executable: { names: ['ansible_ssh_executable'], description: 'Must be `ssh`: Keelson speaks SSH itself.' },
  becomeMethod: { names: ['ansible_become_method'], description: 'Must be `sudo`.' },
  becomeUser: { names: ['ansible_become_user', 'ansible_sudo_user'], description: 'Must be `root`.' },
  becomeProgram: { names: ['ansible_become_exe', 'ansible_sudo_exe'], description: 'Must be `sudo`.' },
  becomeFlags: {
    names: ['ansible_become_flags', 'ansible_sudo_flags'],
    description: 'May hold only `-H`, `-S` and `-n`, which Keelson passes as needed.',
  },
  keyText: {
    names: ['ansible_private_key', 'ansible_ssh_private_key'],
    description: 'Refused: keep the key in a file or an agent.',
    secret: true,
  },
  pkcs11: { names: ['ansible_ssh_pkcs11_provider'], description: "Refused: load the token's key into an agent." },
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof SETTINGS;

/** Every variable that `loginOf` reads. */
export const LOGIN_VARIABLES: { name: string; description: string; secret?: boolean }[] = Object.values<Setting>(
  SETTINGS,
).flatMap(({ names, ...rest }) => names.map((name) => ({ name, ...rest })));
