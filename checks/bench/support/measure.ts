import { spawn } from "node:child_process"
import { once } from "node:events"
import { Readable } from "node:stream"
import { text } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"
import { fileURLToPath, pathToFileURL } from "node:url"
import { check } from "./check.ts"

export interface Measurement {
  readonly seconds: number
  readonly peakMiB: number
  readonly stdout: string
}

export const pathOf = (fromRoot: string) => fileURLToPath(new URL(`../../../${fromRoot}`, import.meta.url))

/** A module as users run it. tsx adds a call to every closure in the sources. */
export const built = (name: string) => import(pathToFileURL(pathOf(`dist/${name}/index.js`)).href)

/** Runs Node as a whole process, start-up included. Anything on stderr is a failure. */
export async function measure(args: ReadonlyArray<string>, stdin: Iterable<string> = []): Promise<Measurement> {
  const start = performance.now()
  const child = spawn(process.execPath, ["--require", pathOf("checks/bench/support/report-peak.cjs"), ...args], {
    // Reading a file of certificates adds the same time to every process, which would flatter each ratio.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  })
  const report = child.stdio[3]
  const [[code], stdout, stderr, peakKiB] = await Promise.all([
    once(child, "close"),
    text(child.stdout),
    text(child.stderr),
    report instanceof Readable ? text(report) : "NaN",
    pipeline(stdin, child.stdin),
  ])
  if (code !== 0 || stderr !== "") throw new Error(`node ${args.join(" ")} exited with ${code}:\n${stderr}`)
  return { seconds: (performance.now() - start) / 1000, peakMiB: Number(peakKiB) / 1024, stdout }
}

export const median = (values: ReadonlyArray<number>) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN

/** Prints a ratio beside its goal, and returns whether it met it. */
export function judge(figures: string, ratio: number, goal: number): boolean {
  return check(ratio <= goal, `${figures}: ${ratio.toFixed(2)}× (goal: at most ${goal}×)`)
}
