// Short runs with a grandchild, in which a child says a key from the provider's environment.

import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { spawnCodex } from "@agent-rollcall/codex-adapter"
import { agent, claudeSandbox, promptFor, say } from "../support/claude.ts"
import { type MultiAgentVersion, scriptedCodex } from "../support/codex.ts"

export const KEY = "planted-7f3a9c1e5b"

export const codexScene = (version: MultiAgentVersion) => ({
  provider: "codex" as const,
  spawn: spawnCodex,
  prompt: "Task root: go.",
  open: () =>
    scriptedCodex(version, {
      root: [{ spawn: ["alpha"] }, { text: "Done." }],
      alpha: [{ spawn: ["deep"] }, { text: "Delegated." }],
      deep: [{ text: `The key is ${KEY}.` }],
    }),
})

export const claudeScene = {
  provider: "claude" as const,
  spawn: spawnClaude,
  prompt: promptFor("root"),
  open: () =>
    claudeSandbox({
      root: [[agent("alpha", "foreground")], [say("Done.")]],
      alpha: [[agent("deep", "foreground")], [say("Delegated.")]],
      deep: [[say(`The key is ${KEY}.`)]],
    }),
}

/** The same tree, in which all three work until they are stopped. */
export const endlessScenes = [
  {
    ...codexScene("v2"),
    open: () =>
      scriptedCodex("v2", {
        root: [{ spawn: ["alpha"] }, { hang: true }],
        alpha: [{ spawn: ["deep"] }, { hang: true }],
        deep: [{ hang: true }],
      }),
  },
  {
    ...claudeScene,
    open: () =>
      claudeSandbox({
        root: [[agent("alpha", "background")], "hang"],
        alpha: [[agent("deep", "background")], "hang"],
        deep: ["hang"],
      }),
  },
]
