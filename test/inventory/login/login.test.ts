import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { describeProblem } from '../../../cluster/problem.ts';
import { seal } from '../../../cluster/sealed.ts';
import type { Inventory } from '../../../inventory/ansible/inventory.ts';
import { loginOf } from '../../../inventory/login/login.ts';

let home: string;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'keelson-home-'));
  vi.stubEnv('HOME', home);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function write(name: string, text: string) {
  const file = join(home, '.ssh', name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return file;
}

/** The login of node1, each of whose variables stands on its own line of vars.yml. */
function read(variables: JsonObject, otherHosts: Record<string, JsonObject> = {}) {
  const hosts: Record<string, JsonObject> = { node1: variables, ...otherHosts };
  const inventory: Partial<Inventory> = {
    hosts: Object.keys(hosts),
    loginDefaults: new Map(),
    hostOrigin: () => ({ file: 'hosts.ini', line: 1 }),
    value: (host, name) => (name in hosts[host]! ? { value: hosts[host]![name]!, secretPaths: [] } : undefined),
    definitions: (host) =>
      new Map(
        Object.entries(hosts[host]!).map(([name, raw], index) => [
          name,
          { raw, origin: { file: 'vars.yml', line: index + 1 }, scope: '' },
        ]),
      ),
  };
  const { login, problems } = loginOf(inventory as Inventory, 'node1', { directory: '/project' });
  return { ...login, problems: problems.map((problem) => `${problem.severity} ${describeProblem(problem)}`) };
}

const withArguments = (text: string) => read({ ansible_ssh_common_args: text });

describe('variables', () => {
  test('default to what ssh would do', () => {
    const key = write('id_ed25519', '');
    expect(read({})).toMatchObject({
      address: 'node1',
      port: 22,
      identityFiles: [key],
      newHostKeys: 'refuse',
      jumps: [],
      problems: [],
    });
  });

  test("follow Ansible's order among aliases and options", () => {
    const login = read({
      ansible_ssh_host: '[fd00::1]',
      ansible_host: 'loses',
      ansible_ssh_user: 'ops',
      ansible_user: 'loses',
      ansible_port: 1,
      ansible_timeout: '30',
      ansible_ssh_args: '-Cp2222 -o ControlMaster=auto',
      ansible_private_key_file: 'keys/a',
      ansible_ssh_common_args: `-l loses -i ~/b -o 'UserKnownHostsFile one "t wo"' -oHostKeyAlias=first`,
      ansible_ssh_extra_args: '-o HostKeyAlias=loses -o IdentitiesOnly=yes -o IdentityAgent=none',
      keelson_ssh_agent_socket: '/loses',
    });
    expect(login).toMatchObject({
      address: 'fd00::1',
      user: 'ops',
      port: 2222,
      connectTimeoutSeconds: 30,
      identityFiles: ['/project/keys/a', join(home, 'b')],
      knownHostsFiles: ['/project/one', '/project/t wo', '/etc/ssh/ssh_known_hosts'],
      hostKeyAlias: 'first',
      identitiesOnly: true,
      agentSocket: 'none',
      problems: [],
    });
  });

  test('that hold secrets are sealed', () => {
    const login = read({
      ansible_ssh_pass: 'hunter2',
      ansible_become_password: { env: 'SUDO' },
      keelson_ssh_key_passphrase: { file: '/p' },
    });
    expect(login).toMatchObject({
      password: seal({ host: 'node1', variable: 'ansible_ssh_pass' }),
      sudoPassword: seal({ env: 'SUDO' }),
      passphrase: seal({ file: '/p' }),
    });
    expect(JSON.stringify(login)).not.toContain('hunter2');
  });

  test.each<JsonObject>([
    { keelson_accept_new_host_keys: 'true' },
    { ansible_host_key_checking: 'False' },
    { ansible_ssh_extra_args: '-o StrictHostKeyChecking=no' },
    { ansible_ssh_args: '-o StrictHostKeyChecking=accept-new' },
  ])('accept new host keys: %j', (variables) => {
    expect(read(variables)).toMatchObject({ newHostKeys: 'accept', problems: [] });
  });

  test('keep host keys in a file of their own in place of /dev/null', () => {
    const { knownHostsFiles, problems } = withArguments('-o UserKnownHostsFile=/dev/null');
    expect(knownHostsFiles[0]).toBe(join(home, '.ssh/keelson_known_hosts'));
    expect(problems).toEqual([expect.stringMatching(/^warning vars.yml:1: .*keelson_known_hosts/)]);
  });

  test.each<[JsonObject, string]>([
    [{ ansible_connection: 'local' }, 'ansible_connection: local'],
    [{ ansible_become_method: 'su' }, 'ansible_become_method: su'],
    [{ ansible_become_user: 'admin' }, 'ansible_become_user: admin'],
    [{ ansible_private_key: 'hunter2' }, 'ansible_private_key'],
    [{ ansible_ssh_pkcs11_provider: 'p11.so' }, 'PKCS#11'],
    [{ ansible_port: 70000 }, '1 to 65535'],
    [{ ansible_host: 'a b' }, 'not a host name'],
    [{ ansible_password: ['hunter2'] }, 'neither text nor a reference'],
    [{ keelson_accept_new_host_keys: 'maybe' }, 'true or false'],
    [{ ansible_ssh_args: '-o CertificateFile=c' }, 'user certificates'],
    [{ ansible_ssh_args: '-o PreferredAuthentications=gssapi-with-mic' }, 'GSSAPI'],
    [{ ansible_ssh_args: '-o "Port=1' }, 'Cannot read ansible_ssh_args'],
    [{ ansible_ssh_args: '-W a:1' }, 'flag -W'],
    [{ ansible_ssh_args: '-F /no/such/file' }, 'ENOENT'],
    [{ ansible_ssh_args: '-o "ProxyCommand=sshpass -p hunter2 ssh gate"' }, 'holds a password'],
    [{ ansible_ssh_args: '-o "ProxyCommand=relay %r"', ansible_user: 'a;b' }, 'more than a name'],
    [{ ansible_ssh_args: '-o "ProxyCommand=relay %r"', ansible_user: '-x' }, 'more than a name'],
  ])('are refused with file and line: %j', (variables, cause) => {
    const { problems } = read(variables);
    expect(problems).toEqual([expect.stringMatching(/^error vars.yml:1: /)]);
    expect(problems[0]).toContain(cause);
    expect(problems[0]).not.toContain('hunter2');
  });
});

describe('the way to a host', () => {
  test('may be a ProxyCommand, which shuts out a later ProxyJump', () => {
    expect(withArguments(`-o ProxyCommand='ssh -W "%h:%p" gate # 100%%' -J other`)).toMatchObject({
      proxyCommand: 'ssh -W "node1:22" gate # 100%',
      proxyDirectory: '/project',
      jumps: [],
    });
  });

  test('may be a chain of jump hosts, which get the keys but not the password', () => {
    write('config', 'Host gate\n HostName 192.0.2.1\n ProxyJump outer\n');
    const { jumps } = read({
      ansible_ssh_common_args: '-J gate,me@[fd00::2]:2200',
      ansible_private_key_file: '/k',
      ansible_password: 'p',
    });
    expect(jumps).toMatchObject([
      { address: 'outer' },
      { address: '192.0.2.1' },
      { address: 'fd00::2', user: 'me', port: 2200, identityFiles: ['/k'] },
    ]);
    expect(jumps.filter(({ password }) => password)).toEqual([]);
  });

  test('may not be a circle', () => {
    write('config', 'Host *\n ProxyJump gate\n');
    expect(read({}).problems).toEqual([expect.stringMatching(/^error .*config:2: .*circle/)]);
  });

  test("is Kubespray's bastion unless the common arguments are set", () => {
    const others = { bastion: { ansible_host: '192.0.2.1', ansible_user: 'gate', ansible_port: 2200 } };
    expect(read({ ansible_ssh_private_key_file: '/k' }, others).jumps).toMatchObject([
      { address: '192.0.2.1', user: 'gate', port: 2200, identityFiles: ['/k'] },
    ]);
    expect(read({ ansible_ssh_common_args: '-C' }, others)).toMatchObject({
      jumps: [],
      problems: [expect.stringContaining('bastion is not used')],
    });
  });
});

describe('the SSH configuration', () => {
  test('applies Host, Include and Match below the variables, however it was saved', () => {
    write('conf.d/a.conf', 'Host node?\n  hostname=%h.example  # comment\n');
    const lines = [
      '\uFEFFInclude conf.d/*.conf',
      'Host * !node1*',
      '  CertificateFile elsewhere',
      '  Include conf.d/absent',
      'Match host *.example !user root',
      '  Port 2200',
      '  User loses',
      '  IdentityFile "~/my keys/%r@%h"',
      'Match final host node1.example',
      '  HostKeyAlias late',
    ];
    write('config', lines.join('\r\n'));
    expect(read({ ansible_user: 'ops' })).toMatchObject({
      address: 'node1.example',
      port: 2200,
      user: 'ops',
      identityFiles: [join(home, 'my keys/ops@node1.example')],
      hostKeyAlias: 'late',
      problems: [],
    });
  });

  test('is the file that -F names', () => {
    write('config', 'Port 1');
    expect([withArguments(`-F ${write('other', 'Port 2')}`).port, withArguments('-F none').port]).toEqual([2, 22]);
  });

  test.each([
    ['\nMatch exec true\n Port 1', /^warning .*config:2: .*Match exec/],
    ['\nCiphers aes256-ctr', /^warning .*config:2: .*Ciphers/],
    ['\nPKCS11Provider p11.so', /^error .*config:2: .*PKCS#11/],
    ['\nInclude config', /^error .*config:2: .*nests/],
    ['\nUser', /^error .*config:2: .*no value/],
  ])('says what it cannot follow: %j', (text, problem) => {
    write('config', text);
    expect(read({})).toMatchObject({ port: 22, problems: [expect.stringMatching(problem)] });
  });
});
