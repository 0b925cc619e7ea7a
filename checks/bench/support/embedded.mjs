// An app that embeds the built library. It replays a file or stdin, and tells what that took and what it keeps.
import { createReadStream } from "node:fs"
import { claude } from "agent-rollcall/claude"
import { codex } from "agent-rollcall/codex"
import { createRollcall, replay } from "agent-rollcall"

function retained() {
  // The first collection may leave what only a finalizer frees.
  globalThis.gc()
  globalThis.gc()
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

const rollcall = createRollcall()
const diagnostics = {}
rollcall.onDiagnostic(({ code }) => (diagnostics[code] = (diagnostics[code] ?? 0) + 1))
const [file] = process.argv.slice(2)
const before = retained()
const start = performance.now()
// The connection stays open, so that what it remembers counts too.
await replay(rollcall, file ? createReadStream(file) : process.stdin, { adapters: [codex, claude], keepOpen: true })
const seconds = (performance.now() - start) / 1000
const retainedBytes = retained() - before
console.log(JSON.stringify({ seconds, retainedBytes, diagnostics, subagents: rollcall.list() }))
