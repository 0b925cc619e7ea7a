import { spawnCopilot } from "@agent-rollcall/copilot-adapter"
import { createRollcall, type Diagnostic, type RollcallOptions } from "@agent-rollcall/core"
import type { AgentRequest, Answer } from "@agent-rollcall/node"
import { expect } from "vitest"
import type { Scripts } from "../support/chat-model.ts"
import { scriptedCopilot } from "../support/copilot.ts"

/** A Rollcall, with its children by name. */
export function watch(options?: RollcallOptions) {
  const rollcall = createRollcall(options)
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const child = (name: string) => rollcall.list().find((each) => each.name === name)
  return {
    rollcall,
    diagnostics,
    child,
    idOf: (name: string): string => child(name)?.id ?? expect.fail(`There is no child named ${name}.`),
    task: (command: string) => rollcall.tasks().find(({ description }) => description === command),
  }
}

/** One Copilot for the tests of a file. It allows every request but those whose summary `answers` names. */
export async function startCopilot(scripts: Scripts, options?: RollcallOptions) {
  const sandbox = await scriptedCopilot(scripts)
  const watched = watch(options)
  const answers = new Map<string | null, (request: AgentRequest) => Answer | Promise<Answer>>()
  const onRequest = (request: AgentRequest) => answers.get(request.summary)?.(request) ?? "allow"
  const client = await spawnCopilot(watched.rollcall, { ...sandbox.options, onRequest })
  return { ...sandbox, ...watched, answers, client, close: () => client.close().then(sandbox.close) }
}
