// For the other packages of this workspace. It is not published.

export { checker, handler, isRecord, JSON_STRING, maybe, SKIM_LENGTH, skipped, WrongShape } from "./decode.ts"
export { messageOf } from "./errors.ts"
export { subtractTokens } from "./lifecycle/spend.ts"
