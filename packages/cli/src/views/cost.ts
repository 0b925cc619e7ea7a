export { type Cost, costOfAll, costOfChild, costOfTree, formatCost } from "@agent-rollcall/feed/internal/display"

/** What a record calls a model that its provider has not named. */
export const UNNAMED = "unknown"
