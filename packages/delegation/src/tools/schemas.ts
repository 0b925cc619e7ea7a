// The four tools, defined once: what a model is told of them is what their arguments are checked against.

import * as Schema from "effect/Schema"

/** Below the 60 s after which common MCP clients give up on a call. */
export const DEFAULT_WAIT_MS = 45_000

const text = (maxLength: number, description: string) =>
  Schema.String.pipe(
    Schema.maxLength(maxLength, { message: () => `Expected at most ${maxLength} characters` }),
    Schema.pattern(/\S/, { message: () => "Expected some text" }),
  ).annotations({ description })

const optional = <S extends Schema.Schema.Any>(schema: S) => Schema.optionalWith(schema, { exact: true })

const Id = text(1024, "A subagent's id, as spawn_subagent returned it.")
const Ids = Schema.Array(Id).pipe(Schema.maxItems(1000, { message: () => "Expected at most 1000 ids" }))

export const TOOLS = {
  spawn_subagent: {
    description:
      "Start a subagent that works in the background. Returns its record at once, before the work is done: " +
      "give its `id` to wait_subagents to get its `result`. Start several before you wait, to run them in parallel.",
    input: Schema.Struct({
      name: text(200, "A short label for the task."),
      instructions: text(500_000, "The whole task, and what to answer. The subagent cannot see your conversation."),
      role: optional(text(200, "A configured role, which chooses the provider and the model.")),
      model: optional(text(200, "A model of the default provider. Ignored with a role.")),
      max_budget_usd: optional(
        Schema.Number.pipe(
          Schema.finite({ message: () => "Expected a finite number" }),
          Schema.positive({ message: () => "Expected a number above 0" }),
        ).annotations({
          description: "It is cancelled once it has spent this many dollars.",
        }),
      ),
      depends_on: optional(
        Ids.annotations({
          description:
            "Ids of subagents that must complete first. It gets their results, and is cancelled if one does not complete.",
        }),
      ),
    }),
  },
  subagent_status: {
    description:
      "Get a subagent's record now, without waiting. Its `status` is pending, running or waiting while it is open, " +
      "then completed (see `result`), failed (see `error`), cancelled, interrupted or unknown (see `cause`).",
    input: Schema.Struct({ id: Id }),
  },
  wait_subagents: {
    description:
      "Wait until all of these subagents have ended, and get their records as {subagents}. At the timeout it returns " +
      "them as they are, and they work on: call it again for those that are still pending, running or waiting.",
    input: Schema.Struct({
      ids: Ids.pipe(Schema.minItems(1, { message: () => "Expected at least one id" })).annotations({
        description: "The ids of the subagents to wait for.",
      }),
      timeout_ms: optional(
        Schema.Number.pipe(
          Schema.between(0, 86_400_000, { message: () => "Expected a number from 0 to 86400000" }),
        ).annotations({
          description: `How long to wait, in milliseconds. The default is ${DEFAULT_WAIT_MS}.`,
        }),
      ),
    }),
  },
  cancel_subagent: {
    description:
      "Stop a subagent and all that works under it, and get its final record. Those that depend on it are " +
      "cancelled too. One that has already ended keeps its end.",
    input: Schema.Struct({ id: Id }),
  },
}
