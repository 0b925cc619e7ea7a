// For the other packages of this workspace. It is not published.

export { JSON_STRING, SKIM_LENGTH } from "./json.ts"
export { subtractTokens } from "./lifecycle/spend.ts"
