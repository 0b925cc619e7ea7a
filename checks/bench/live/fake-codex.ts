import { dirname } from "node:path"
import { codexWorkload } from "../support/codex-workload.ts"
import { withInputFile } from "../support/input-file.ts"
import { pathOf } from "../support/measure.ts"
import { checkAnswer, generate, inChunks, type Plan, ROOT, START, streaming, uuid } from "../support/workload.ts"
import type { Frames } from "./app.ts"

/** A fake app-server, and the file of the frames that it streams. */
export interface FakeCodex extends Frames {
  readonly plan: Plan
  readonly frames: number
  /** For `spawnCodex`. `env` is the whole environment, and its HOME is temporary. */
  readonly options: { readonly bin: string; readonly cwd: string; readonly env: Readonly<Record<string, string>> }
}

/** As many steps as so many lines would be with their deltas. */
export const withoutDeltas = (lines: number): Plan => ({ ...streaming(lines), hasDeltas: false })

export const describe = ({ frames, plan }: FakeCodex): string =>
  `${frames.toLocaleString("en")} frames, ${plan.hasDeltas ? "85%" : "no"} deltas, ${plan.children} children`

export function withFakeCodex<A>(plan: Plan, use: (fake: FakeCodex) => Promise<A>): Promise<A> {
  let frames = 0
  function* chunks(): Generator<string> {
    const rootEnd = inChunks(1, () => codexWorkload.finish(ROOT, START + (plan.steps + 2) * 1000))
    for (const part of [generate(codexWorkload, plan), rootEnd]) {
      for (const chunk of part) {
        frames += chunk.split("\n").length - 1
        yield chunk
      }
    }
  }
  return withInputFile(chunks(), (file) => {
    const cwd = dirname(file)
    const env = {
      PATH: dirname(process.execPath),
      HOME: cwd,
      FRAMES: file,
      ROOT_THREAD: codexWorkload.childId(ROOT),
      ROOT_TURN: uuid(2, ROOT + 1),
    }
    const options = { bin: pathOf("checks/bench/live/fake-app-server.mjs"), cwd, env }
    const check: Frames["check"] = (subagents) => checkAnswer(codexWorkload, plan, subagents)
    return use({ plan, frames, file, children: plan.children, check, options })
  })
}
