// What takes secrets and prose out of a recording and of a saved page. It is not published.

export { isIdField, leavesOf, rewrite } from "./fields.ts"
export { blank, frameMasker, isToken, learnFrom } from "./mask.ts"
export { BLANKED, fits, type Gap, type GappedLine, Gaps } from "./placeholders.ts"
export { Secrets } from "./secrets.ts"
export { Streams } from "./streams.ts"
