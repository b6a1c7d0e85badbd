import type { Json } from '../../cluster/json.ts';
import type { Kind } from './kinds.ts';

export type Dialect = 'kubespray' | 'ansible-kubeadm';

export type Component = 'apiServer' | 'controllerManager' | 'scheduler';

/** A program that takes a variable's value as it is: as a flag, or as a field of its configuration. */
export type Consumer = Component | 'etcd' | 'kubelet' | 'kubeProxy' | 'containerd' | 'kubeadm';

/** One row of the table that drives parsing, refusals and the reference page. */
export interface Variable<T = unknown> {
  kind: Kind<T>;
  about?: string;
  /** A value or a template, for each dialect that has one. */
  defaults: Partial<Record<Dialect, Json>>;
  /** The flag, or the dotted field, that each consumer takes it as. */
  sets?: Partial<Record<Consumer, string>>;
  /** The switch without which `sets` has no effect. */
  when?: string;
  /** The values that Keelson can act on. Any other is valid, and refused by operations. */
  built?: Json[];
  /** The whole value is a secret, or these keys are, at any depth. */
  secret?: true | (string | RegExp)[];
  /** Hosts may differ in it, and each is held to `built`. */
  perHost?: boolean;
}

type Details = Pick<Variable, 'built' | 'secret' | 'perHost'> & {
  /** The default in an ansible-kubeadm inventory, where it is not Kubespray's. */
  kubeadm?: Json;
};

export function setting<T>(kind: Kind<T>, byDefault: Json, about: string, details: Details = {}): Variable<T> {
  const { kubeadm = byDefault, ...rest } = details;
  return { kind, about, defaults: { kubespray: byDefault, 'ansible-kubeadm': kubeadm }, ...rest };
}

export function optional<T>(kind: Kind<T>, about: string, details: Details = {}): Variable<T | undefined> {
  const { kubeadm, ...rest } = details;
  return { kind, about, defaults: kubeadm === undefined ? {} : { 'ansible-kubeadm': kubeadm }, ...rest };
}

/**
 * A value that goes straight to a program. It has a default only where Kubespray's differs from the program's own,
 * and ansible-kubeadm leaves all of those alone.
 */
export function passed<T>(
  kind: Kind<T>,
  sets: Variable['sets'],
  { kubespray, when }: { kubespray?: Json; when?: string } = {},
): Variable<T | undefined> {
  return { kind, sets, when, defaults: kubespray === undefined ? {} : { kubespray } };
}
