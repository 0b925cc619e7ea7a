// For the recorder, which masks whole frames and streams. It is not published.

export { findSecrets, GivenSecrets, isTellingStart, LONG_PART_LENGTH } from "./find.ts"
export { type Certainty, type Finder, type Finding, joinSpans, replaceSpans, type Span } from "./finding.ts"
export { KnownValues } from "./known.ts"
export { isSecretName, secretsIn } from "./names.ts"
export { plainValue } from "./plain.ts"
export { lastKeyMark } from "./shapes.ts"
