/** Interrupts one recorded step at one point, and judges what comes of it. */
import type { World } from '../sim/world.ts';
import type { Outcome } from './attempt.ts';
import { inFakeTime, setNow } from './clock.ts';
import { nodesInService, watch } from './invariants.ts';
import { differences, Painter, type Picture } from './picture.ts';
import type { Point } from './points.ts';
import type { Step } from './record.ts';
import { settle, worldFrom, type Stage } from './stage.ts';
import type { Recording } from './studio.ts';
import { essenceOf, mayAnswerOtherwise, passesOver, UNHEEDED } from './tolerances.ts';
import { Trial } from './trial.ts';

export interface Verdict {
  /** None if it passed. */
  flaws: string[];
  /** The world became the undisturbed one only in a later step. */
  late?: boolean;
  /** Why it was run again, as a person would. */
  again?: string;
  /** What the attempts that failed said. */
  failures: string[];
}

export class Sweep {
  readonly #stage: Stage;
  readonly #recording: Recording;
  readonly #painter: Painter;
  readonly #nodes: string[];
  readonly #expected = new Map<Step, Picture>();
  /** What came of each difference that was followed to the end. */
  readonly #followed = new Map<string, string[]>();

  private constructor(stage: Stage, recording: Recording, start: World) {
    this.#stage = stage;
    this.#recording = recording;
    this.#painter = new Painter(start);
    this.#nodes = nodesInService(start);
  }

  static of(stage: Stage, recording: Recording): Promise<Sweep> {
    const { now, world } = recording.start;
    return inFakeTime(now, async () => new Sweep(stage, recording, worldFrom(world)));
  }

  judge(step: Step, point: Point): Promise<Verdict> {
    const stage = this.#stage;
    return inFakeTime(step.before.now, async () => {
      stage.restore(step.before);
      const { world } = stage;
      const trial = new Trial(world, stage.registry);
      const nodes = [...this.#nodes, ...nodesInService(world)];
      const breaches = watch(world, this.#recording.scenario, nodes, () => trial.restarted);
      const verdict: Verdict = { flaws: [], failures: trial.failures };
      let outcome = await trial.run(step, point);
      await trial.calm();
      await settle(world);
      const differs = this.#compare(step, outcome).length > 0;
      verdict.again = differs ? mayAnswerOtherwise(step, point.way, outcome) : passesOver(step, point.way);
      if (verdict.again) {
        outcome = await new Trial(world, stage.registry).run(step);
        await settle(world);
      }
      if (!trial.interrupted) verdict.flaws.push('The moment never came.');
      verdict.flaws.push(...this.#compare(step, outcome));
      if (verdict.flaws.length === 0) {
        const found = await this.#differences(step, world);
        verdict.late = found.length > 0;
        if (verdict.late) verdict.flaws.push(...(await this.#follow(step, world, found)));
      }
      verdict.flaws.push(...breaches(), ...world.faults.map((fault) => `The simulator failed: ${String(fault)}`));
      await trial.dispose();
      return verdict;
    });
  }

  #compare({ outcome: expected, name, info }: Step, outcome: Outcome): string[] {
    if (UNHEEDED.includes(info.activityType)) return [];
    if ('failure' in outcome) {
      const same = 'failure' in expected && expected.failure.type === outcome.failure.type;
      return same ? [] : [`${name} fails with ${outcome.failure.type}: ${outcome.failure.message}`];
    }
    if ('failure' in expected) return [`${name} does not fail with ${expected.failure.type}.`];
    const [wanted, found] = [expected, outcome].map(({ result }) =>
      this.#painter.result(essenceOf(info.activityType, result)),
    );
    return differences(wanted!, found!);
  }

  async #differences(step: Step, world: World): Promise<string[]> {
    const picture = this.#painter.paint(world, this.#stage.stored());
    if (!this.#expected.has(step)) {
      const now = Date.now();
      setNow(step.after.now);
      const undisturbed = worldFrom(step.after.world);
      await settle(undisturbed);
      this.#expected.set(step, this.#painter.paint(undisturbed, [...step.after.backups.keys()]));
      setNow(now);
    }
    return differences(this.#expected.get(step)!, picture);
  }

  /** Runs the rest of the workflow's steps, until the world is the undisturbed one. */
  async #follow(step: Step, world: World, found: string[]): Promise<string[]> {
    const key = [step.name, ...found].join('\n');
    let left = this.#followed.get(key);
    if (left) return left;
    left = found;
    const { steps } = this.#recording;
    for (const later of steps.slice(steps.indexOf(step) + 1)) {
      const wrong = this.#compare(later, await new Trial(world, this.#stage.registry).run(later));
      if (wrong.length > 0) {
        left = [...wrong, ...left];
        break;
      }
      await settle(world);
      left = await this.#differences(later, world);
      if (left.length === 0) break;
    }
    this.#followed.set(key, left);
    return left;
  }
}
