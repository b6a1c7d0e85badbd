import { API } from './api.ts';
import type { Case } from './case.ts';
import { ETCD } from './etcd.ts';
import { KUBEADM } from './kubeadm.ts';
import { SHELL } from './shell.ts';
import { SYSTEM } from './system.ts';
import { TOOLS } from './tools.ts';

const CASES: Case[] = [...SHELL, ...TOOLS, ...API, ...ETCD, ...SYSTEM, ...KUBEADM];

export const casesOn = (wanted: Case['stage']): Case[] => CASES.filter(({ stage = 'blank' }) => stage === wanted);
