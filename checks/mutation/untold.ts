// The clauses for what a wire cannot tell.

import { broken, type Mutation } from "./mutation.ts"

const STATUS = "lifecycle/status.ts"

export const untoldMutations: ReadonlyArray<Mutation> = [
  broken("Untold: a teardown replaces an inferred end", STATUS, "input.ifOpen && !isUnderWay(life)", "false"),
  broken("Untold: a teardown begins a run", "lifecycle/reduce.ts", "input.ifOpen && life.key !== null", "false"),
  broken("Untold: a repeat is a sign of life", STATUS, "life.end !== null || untoldOf(thread) !== undefined", "false"),
  broken("Untold: it holds for the next run too", STATUS, "extras?.untold?.run === life.run &&", "extras &&"),
  broken(
    "Untold: a wait for a person is a silence",
    STATUS,
    "undefined && waitingOn(thread) === null ? untoldOf",
    "undefined ? untoldOf",
  ),
  broken(
    "Untold: a silence is a success",
    STATUS,
    'cause: "lost_sight", status: "unknown"',
    'cause: "lost_sight", status: "completed"',
  ),
  broken("Untold: an exit interrupted it", STATUS, "untoldOf(thread) !== undefined && !life.isStopAsked", "false"),
  broken("Untold: an exit after a Stop is unknown", STATUS, "undefined && !life.isStopAsked ?", "undefined ?"),
  broken("Untold: its output does not end a silence", "projection/apply.ts", "if (isActive && isUntold)", "if (false)"),
  broken("Untold: a lower total counts", "lifecycle/spend.ts", "totalTokens > (spend.unsplit ?? 0)", "true"),
  broken(
    "Untold: a total is added to its parts",
    "lifecycle/spend.ts",
    "(spend.unsplit ?? 0) - countOf(tokens)",
    "spend.unsplit ?? 0",
  ),
  broken(
    "Untold: a Stop vouches for unseen children",
    "projection/stop.ts",
    "mayLackChildren(this.#state.tree, this.#id)",
    "false",
  ),
  broken(
    "Untold: a root vouches for unseen children",
    "projection/roots.ts",
    "if (facts?.hidesChildren)",
    "if (false)",
  ),
]
