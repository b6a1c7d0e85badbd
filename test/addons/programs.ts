/** etcd, kube-apiserver, kubectl and Helm, from the folder that `KUBEBUILDER_ASSETS` names. */
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Kubectl } from '../../activities/addons/site.ts';
import type { ExecResult } from '../../activities/ssh/shell.ts';

export function program(name: string): string {
  return join(process.env.KUBEBUILDER_ASSETS ?? '/usr/local/kubebuilder/bin', name);
}

export function hasPrograms(...names: string[]): boolean {
  return names.every((name) => existsSync(program(name)));
}

export function execute(command: string, args: string[], stdin: string | Buffer = ''): Promise<ExecResult> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args);
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
    // A program that fails early leaves its input unread, and its exit code says why.
    child.stdin.on('error', () => {}).end(stdin);
    child.on('error', reject).on('close', (code) => {
      resolve({ code: code ?? 1, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() });
    });
  });
}

export function kubectlOn(kubeconfig: string): Kubectl['attempt'] {
  const options = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dirname(kubeconfig), 'kubectl-cache')}`];
  return (args, stdin) => execute(program('kubectl'), [...options, ...args], stdin);
}
