export {
  detailOf,
  formatCount,
  formatDuration,
  formatTokens,
  nameOf,
  shortId,
  STATUSES,
  statusOf,
} from "@agent-rollcall/core/internal/display"
