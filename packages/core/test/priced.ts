import { createRollcall, manualClock } from "../src/index.ts"
import { register, root, run, signalAdapter } from "./harness.ts"

/** Dollars for one token, so that a test's sums can be read. */
const each = (rates) => Object.fromEntries(Object.entries(rates).map(([name, rate]) => [name, rate * 1e6]))

export const LONG = 1000
export const RATES = {
  flat: { input: 4, cachedInput: 1, cacheWrite: 5, hourCacheWrite: 8, output: 20 },
  cheap: { input: 1, cachedInput: 1, cacheWrite: 1, hourCacheWrite: 1, output: 2 },
  tiered: { input: 2, cachedInput: 1, cacheWrite: 3, hourCacheWrite: 4, output: 10 },
}

/** "tiered" costs double for a request of more than `LONG` tokens. */
export function prices(model, { inputTokens }) {
  if (!Object.hasOwn(RATES, model)) return undefined
  const factor = model === "tiered" && inputTokens > LONG ? 2 : 1
  return Object.fromEntries(Object.entries(each(RATES[model])).map(([name, rate]) => [name, rate * factor]))
}

export function host(options = { prices }, snapshot) {
  const clock = manualClock(1000)
  const rollcall = createRollcall({ clock, ...options })
  if (snapshot !== undefined) rollcall.restore(JSON.parse(JSON.stringify(snapshot)))
  const diagnostics = []
  rollcall.onDiagnostic((diagnostic) => void diagnostics.push(diagnostic))
  const connection = rollcall.attach(signalAdapter())
  connection.push(root())
  const push = (...frames) => frames.forEach((frame) => connection.push(frame))
  const usd = (id = "a") => rollcall.get(id).estimatedCostUsd
  return {
    rollcall,
    clock,
    diagnostics,
    push,
    usd,
    get: rollcall.get,
    restart: (next) => host(next, rollcall.snapshot()),
  }
}

/** A host with the child "a" at work on this model. */
export function using(model, options) {
  const context = host(options)
  context.push(register("a", "root", { model }), run("a"))
  return context
}

export const tally = (id, tokens, more = {}) => ({
  type: "tally",
  id,
  tokens,
  steps: 1,
  costUsd: null,
  incompleteReason: null,
  ...more,
})
