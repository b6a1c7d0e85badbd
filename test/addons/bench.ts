/** The real framework against a real API server, with kubectl and Helm run here and not over SSH. */
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { takeTurn } from '../../activities/addons/apply.ts';
import { removeAddon } from '../../activities/addons/prune.ts';
import { readLive, readRecords } from '../../activities/addons/objects.ts';
import { surveyAddons } from '../../activities/addons/read.ts';
import type { Helm, Kubectl, Site } from '../../activities/addons/site.ts';
import { installScript, isArchive, uninstallScript, type HelmRun } from '../../cluster/addons/helm-script.ts';
import { isPrecious, label, refOf } from '../../cluster/addons/objects.ts';
import type { AddonTerms, AddonWork } from '../../cluster/addons/plan.ts';
import type { JsonObject } from '../../cluster/json.ts';
import type { Change } from '../../cluster/plan.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import { NeedsPerson, Refused, type Problem } from '../../cluster/problem.ts';
import { at } from '../../cluster/settings.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { execute, kubectlOn, program } from './programs.ts';
import { asked, fromMirrors, type Asked, type Setting } from './rendered.ts';

export interface BenchSetting extends Setting {
  /** Archives that stand in for charts in repositories, by release. */
  charts?: Record<string, string>;
  terms?: Partial<AddonTerms>;
  /** How long a transient error is retried. */
  patienceSeconds?: number;
  /** Sees each call of kubectl first, and may throw. */
  beforeCall?(args: string[], stdin?: string): void;
}

const WHOLE: AddonTerms = { joining: [], upgrading: false, onlyForJoins: false, partial: false };

export interface BenchPlan {
  changes: Change[];
  work: AddonWork;
  problems: Problem[];
}

export class Bench {
  readonly api: Kubectl;
  readonly #kubeconfig: string;
  readonly #setting: BenchSetting;

  /** `reach` runs kubectl some other way. */
  constructor(kubeconfig: string, setting: BenchSetting = {}, reach = kubectlOn(kubeconfig)) {
    this.#kubeconfig = kubeconfig;
    this.#setting = setting;
    const attempt: Kubectl['attempt'] = async (args, stdin) => {
      setting.beforeCall?.(args, stdin);
      return reach(args, stdin);
    };
    this.api = {
      attempt,
      async run(what, args, stdin) {
        const { code, stdout, stderr } = await attempt(args, stdin);
        if (code !== 0) throw new Error(`Could not ${what}. ${stderr}`);
        return stdout;
      },
    };
  }

  async plan(vars: object): Promise<BenchPlan> {
    return this.#plan(await this.#asked(vars));
  }

  /** Makes the cluster match `vars`, which removes every other add-on. Gives the plan that it carried out. */
  async apply(vars: object): Promise<BenchPlan> {
    const wish = await this.#asked(vars);
    const plan = await this.#plan(wish);
    const errors = plan.problems.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Refused(errors);
    const { addons, around, secrets } = wish;
    for (const { name, digests, amend, yielded } of plan.work.turns) {
      const addon = addons.wanted.find((one) => one.name === name)!;
      await takeTurn(this.#site(secrets), addons, around, {
        addon,
        digests,
        yielded,
        amend: amend ? this.#setting.terms?.joining : undefined,
      });
    }
    for (const name of plan.work.removals) await removeAddon(this.#site(secrets), name, addons);
    return plan;
  }

  /** The API takes it under strict validation, a second plan is empty, and turning it off leaves only CRDs and volumes. */
  async prove(vars: object, whileOn?: () => Promise<void>): Promise<void> {
    expect((await this.apply(vars)).work.turns).not.toEqual([]);
    expect((await this.plan(vars)).changes).toEqual([]);
    await whileOn?.();
    const owned = (await readRecords(this.api)).flatMap((record) => record.owned);
    await this.apply({});
    const left = (await readLive(this.api, owned))
      .filter((object) => at(object, 'metadata', 'deletionTimestamp') === undefined)
      .map(refOf)
      .filter((ref) => !isPrecious(ref) && ref.kind !== 'Namespace');
    expect(left.map(label)).toEqual([]);
    expect(await readRecords(this.api)).toEqual([]);
  }

  /** Removes every add-on, with the CRDs and volume claims that Keelson leaves, and all that is of those kinds. */
  async clear(): Promise<void> {
    await this.apply({});
    await this.kubectl(['delete', 'crd,pvc', '--all', '--all-namespaces', '--timeout=60s']);
  }

  kubectl(args: string[], stdin?: string | object): Promise<string> {
    return this.api.run(args.join(' '), args, typeof stdin === 'object' ? JSON.stringify(stdin) : stdin);
  }

  /** As `get('deployment/web', 'default')`. Undefined if there is none. */
  async get(what: string, namespace = 'default'): Promise<JsonObject | undefined> {
    const text = await this.kubectl(['get', what, `--namespace=${namespace}`, '--ignore-not-found', '--output=json']);
    return text.trim() === '' ? undefined : (JSON.parse(text) as JsonObject);
  }

  #asked(vars: object): Promise<Asked> {
    return asked({ keelson_addon_wait: false, ...vars }, this.#setting);
  }

  async #plan({ addons, around, secrets }: Asked): Promise<BenchPlan> {
    const findings = new Findings();
    const terms = { records: await readRecords(this.api), ...WHOLE, ...this.#setting.terms };
    return { ...(await surveyAddons(this.#site(secrets), addons, around, terms, findings)), problems: findings.all };
  }

  #site(opened: string[]): Site {
    const { mirrors, files = {}, patienceSeconds = 20 } = this.#setting;
    const secrets = new Set(opened);
    return {
      api: this.api,
      helm: this.#helm(),
      fetch: async (source) => fromMirrors(source, mirrors),
      readFile: async (path) => files[path] ?? path,
      secrets: () => [...secrets],
      hide: (more) => more.forEach((secret) => secrets.add(secret)),
      async until(what, check) {
        for (const deadline = Date.now() + patienceSeconds * 1000; ; await sleep(500)) {
          try {
            return await check();
          } catch (error) {
            if (error instanceof NeedsPerson || error instanceof Refused) throw error;
            if (Date.now() > deadline) throw new NeedsPerson(`Waited for ${what}. ${(error as Error).message}`);
          }
        }
      },
    };
  }

  #helm(): Helm {
    const { mirrors, charts = {} } = this.#setting;
    const run = async (script: (run: HelmRun) => Promise<Script>): Promise<void> => {
      const version = await execute(program('helm'), ['version', '--short']);
      const { source } = await script({
        helm: program('helm'),
        major: parseInt(version.stdout.slice(1), 10),
        folder: mkdtempSync(join(tmpdir(), 'keelson-helm-')),
        kubeconfig: this.#kubeconfig,
        kubectl: sh`${program('kubectl')} --kubeconfig ${this.#kubeconfig}`,
        timeoutSeconds: 60,
        validateCertificates: true,
        proxy: {},
      });
      const { code, stderr } = await execute('bash', ['-euo', 'pipefail', '-c', 'eval "$(cat)"'], source);
      if (code !== 0) throw new Error(`Helm failed. ${stderr}`);
    };
    return {
      install: (given) =>
        run(async (helmRun) => {
          const standIn = charts[given.release];
          const chart = standIn === undefined ? given : { ...given, chart: standIn, repository: undefined };
          if (isArchive(chart)) {
            const archive = standIn
              ? readFileSync(standIn)
              : await fromMirrors({ url: chart.chart, digest: chart.digest }, mirrors);
            writeFileSync(join(helmRun.folder, 'chart.tgz'), archive);
          }
          return installScript(helmRun, chart);
        }),
      uninstall: (name) => run(async (helmRun) => uninstallScript(helmRun, name)),
    };
  }
}
