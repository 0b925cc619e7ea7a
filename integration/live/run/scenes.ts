// What the scripted models play for `rollcall run`, in the demo and in its tests.

import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { agent, claudeSandbox, promptFor, type Reply, say } from "../support/claude.ts"
import { type MultiAgentVersion, scriptedCodex } from "../support/codex.ts"

const COMMAND = fileURLToPath(new URL("../../../dist/bin/rollcall.js", import.meta.url))
const PROMPTS = { codex: "Task root: go.", claude: promptFor("root") }
const REPORT = "The docs are up to date."

export interface Sandbox {
  readonly model: { readonly open: () => Array<string> }
  readonly options: { readonly bin: string; readonly cwd: string; readonly env: Readonly<Record<string, string>> }
  readonly close: () => void
}

/** Node's arguments for `rollcall run` in a sandbox. It also needs the sandbox's `env`. */
export function commandLine(provider: "codex" | "claude", { options }: Sandbox): Array<string> {
  return [COMMAND, "run", provider, PROMPTS[provider], "--bin", options.bin, "--cwd", options.cwd]
}

/** In an endless tree, `docs` completes, and this line of descent works until it is stopped, as does the root. */
export const ENDLESS = ["tests", "flaky", "bisect"]

export const isFullGrown = ({ model }: Sandbox): boolean => model.open().join() === ["root", ...ENDLESS].sort().join()

/** `beat` is how long the model thinks, in milliseconds. */
export const endlessCodex = (version: MultiAgentVersion, beat: number): Promise<Sandbox> =>
  scriptedCodex(version, {
    root: [{ spawn: ["docs", "tests"], after: beat }, { hang: true }],
    docs: [{ text: REPORT, after: 1.5 * beat }],
    tests: [{ spawn: ["flaky"], after: beat }, { hang: true }],
    flaky: [{ spawn: ["bisect"], after: beat }, { hang: true }],
    bisect: [{ hang: true }],
  })

export function endlessClaude(beat: number): Promise<Sandbox> {
  const after = (beats: number, reply: Reply) => () => sleep(beats * beat, reply)
  return claudeSandbox({
    root: [after(1, [agent("docs", "background"), agent("tests", "background")]), "hang"],
    docs: [after(1.5, [say(REPORT)])],
    tests: [after(1, [agent("flaky", "background")]), "hang"],
    flaky: [after(1, [agent("bisect", "background")]), "hang"],
    bisect: ["hang"],
  })
}
