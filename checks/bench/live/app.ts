import { cpSync, rmSync } from "node:fs"
import { join } from "node:path"
import type { Subagent } from "@agent-rollcall/core"
import { linkedProject } from "../../../scripts/examples/project.ts"
import { measure, pathOf } from "../support/measure.ts"

/** From the fake's process, alone or with `onFrame` and `onItem`; or from its file, a read or a line at a time. */
export type Way = "process" | "listeners" | "batches" | "lines"

/** A file of Codex's frames. The ways that start a process need a whole `FakeCodex`. */
export interface Frames {
  readonly file: string
  readonly children: number
  /** Throws if the answer is wrong. */
  readonly check: (subagents: ReadonlyArray<Subagent>) => void
}

export interface AppRun {
  /** Of the whole process. */
  readonly seconds: number
  /** From the prompt until the tree has settled. */
  readonly turnSeconds: number
  readonly events: number
  /** Counted by the listeners, if there are any. */
  readonly items: number
  readonly frames: number
}

/** Runs one of the two apps as a process, and throws unless its events told the right story. */
export async function runApp(api: "plain" | "effect", way: Way, fake: Frames): Promise<AppRun> {
  const project = linkedProject(4)
  cpSync(pathOf("checks/bench/live"), project, { recursive: true })
  const { seconds, stdout } = await measure([join(project, `${api}-app.mjs`), way, JSON.stringify(fake)]).finally(() =>
    rmSync(project, { recursive: true }),
  )
  const { subagents, ...seen }: AppRun & { subagents: Array<Subagent> } = JSON.parse(stdout)
  fake.check(subagents)
  return { ...seen, seconds }
}
