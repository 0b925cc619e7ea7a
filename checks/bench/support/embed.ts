import type { DiagnosticCode, Subagent } from "@agent-rollcall/core"
import { measure, pathOf } from "./measure.ts"

export interface Embedded {
  /** Without the start of the process. */
  readonly seconds: number
  /** How much more is alive after the replay than before it, each after a forced collection. */
  readonly retainedBytes: number
  readonly peakMiB: number
  readonly diagnostics: Partial<Record<DiagnosticCode, number>>
  readonly subagents: ReadonlyArray<Subagent>
}

/** Replays a file, or chunks through a pipe, in a fresh process that embeds the library. */
export async function embed(input: { readonly file: string } | Iterable<string>): Promise<Embedded> {
  const args = ["--expose-gc", pathOf("checks/bench/support/embedded.mjs")]
  const { stdout, peakMiB } = await ("file" in input ? measure([...args, input.file]) : measure(args, input))
  return { ...JSON.parse(stdout), peakMiB }
}
