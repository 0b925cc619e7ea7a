// A copy of a recorded home, for a test to damage.

import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, type Diagnostic } from "@agent-rollcall/core"
import { type PathProblem, replayPath, type ReplayPathOptions } from "@agent-rollcall/node"
import { onTestFinished } from "vitest"
import { zstd } from "../../packages/node/test/transcript/zstd-frames.ts"
import { ROOT } from "../../scripts/checkout.ts"

export const adapters = [codex, claude]

export function write(path: string, content: string | Uint8Array): string {
  fs.mkdirSync(dirname(path), { recursive: true })
  fs.writeFileSync(path, content)
  return path
}

export const rowsOf = (path: string) => fs.readFileSync(path, "utf8").split(/(?<=\n)/)

/** As Codex does it: the new file is whole before the old one goes. */
export function compress(path: string): string {
  fs.renameSync(write(`${path}.tmp`, zstd(fs.readFileSync(path))), `${path}.zst`)
  fs.rmSync(path)
  return `${path}.zst`
}

export function copyHome(sample: string) {
  const home = fs.mkdtempSync(join(tmpdir(), "rollcall-home-"))
  onTestFinished(() => fs.rmSync(home, { recursive: true }))
  fs.cpSync(join(ROOT, "recordings/saved", sample), home, { recursive: true })
  const files = fs.readdirSync(home, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"))
  // On Windows a copy keeps its time, and would not look as if it were being written.
  for (const name of files) fs.utimesSync(join(home, name), new Date(), new Date())
  return { home, fileOf: (id: string) => join(home, files.find((name) => name.endsWith(`${id}.jsonl`)) ?? "none") }
}

export function watch() {
  const rollcall = createRollcall()
  const diagnostics: Array<Diagnostic> = []
  const items: Array<unknown> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  rollcall.onItem(({ item }) => items.push(item))
  return { rollcall, diagnostics, items }
}

export async function read(path: string, options: Partial<ReplayPathOptions> = {}) {
  const { rollcall, diagnostics, items } = watch()
  const { problems } = await replayPath(rollcall, path, { adapters, ...options })
  const subagents = rollcall.list()
  return { subagents, items, diagnostics, problems, total: rollcall.subtreeUsage(subagents[0]?.rootId ?? "") }
}

export function followed(path: string) {
  const watched = watch()
  const leave = new AbortController()
  const problems: Array<PathProblem> = []
  const onProblem = (problem: PathProblem) => void problems.push(problem)
  const summary = replayPath(watched.rollcall, path, { adapters, follow: true, signal: leave.signal, onProblem })
  const stop = () => (leave.abort(), summary)
  onTestFinished(async () => void (await stop()))
  return { ...watched, problems, stop }
}

export const CODEX = {
  sample: "codex/v2-nested",
  root: "01a2ab86-4701-73e0-bcc6-cc4017edb9f8",
  child: "01a2ab86-4785-75f1-8c6d-ae638e976ada",
  grandchild: "01a2ab86-47ec-7471-9916-23f13fa9424c",
}

export const CLAUDE = {
  sample: "claude/nested",
  root: "2e877415-156f-4116-8a4e-faaaa6e23db0",
  child: "acfe4e72d5c215f16",
  grandchild: "abb114b6b34582b1c",
}

/** For `expect.poll`, on a machine that may be busy. */
export const PATIENTLY = { timeout: 15_000 }
