// oxlint-disable-next-line no-control-regex
const COLOUR = /\x1b\[[\d;?]*[A-Za-z]/g
const STAMP_WORDS =
  /Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M|UTC|GMT|[A-Z]{1,3}T\b|INFO|stdout( F)?|data:/g
const STAMP = /^[\d\s\-+:.,/TZ[\]()|>]*[\s\]:|>Z\d]$/
const LONGEST_STAMP = 80

/** JSON has no raw escape character, so this cannot change a frame. */
export const withoutColours = (text: string): string => (text.includes("\x1b") ? text.replace(COLOUR, "") : text)

/** What a server-sent event has beside its data. */
export const isEventField = (text: string): boolean => /^(?:event:|id:|retry:|:)/.test(text)

/** What an array has around and between its elements, and the record separator of a JSON text sequence. */
// oxlint-disable-next-line no-control-regex
export const isPunctuation = (text: string): boolean => !/[^\s[\],\x1e]/.test(text)

/** Prose is not one: a log message that quotes a frame must not count as that frame. */
export const isTimestamp = (text: string): boolean =>
  text.length <= LONGEST_STAMP && /\d/.test(text) && STAMP.test(text.replace(STAMP_WORDS, " "))
