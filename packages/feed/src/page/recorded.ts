import type { Subagent } from "@agent-rollcall/core"
import type { ChildItems } from "../client/api.ts"
import type { Run } from "../runs.ts"

/** The id of the element that holds a `RecordedChild` array as JSON. A page without it is live. */
export const DATA_ID = "recorded"

/** That element has this attribute if the input may have had children that the page lacks. */
export const LACKING = "data-lacking"

export interface RecordedChild extends ChildItems {
  readonly subagent: Subagent
  readonly runs: ReadonlyArray<Run>
}
