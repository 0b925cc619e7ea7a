import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { createDelegation, type Delegation } from "../src/index.ts"

/** A child hangs, or answers with its instructions. `tell` hears of each wait, and the name `bug` makes spawn throw. */
export function delegationFor(tell: (note: string) => void, rollcall: Rollcall = createRollcall()): Delegation {
  const run = async (instructions, { signal }) =>
    instructions === "hang"
      ? new Promise<string>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)))
      : instructions
  const delegation = createDelegation(rollcall, {
    runners: { echo: { reportsUsd: true, run } },
    default: { provider: "echo" },
  })
  return {
    ...delegation,
    spawn(spec) {
      if (spec.name === "bug") throw new TypeError("a bug")
      return delegation.spawn(spec)
    },
    wait(...args) {
      tell("wait began")
      return delegation.wait(...args).finally(() => tell("wait ended"))
    },
  }
}
