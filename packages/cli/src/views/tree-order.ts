export { inTreeOrder, type Placed } from "@agent-rollcall/core/internal/display"
