/* oxlint-disable no-control-regex -- control characters are the subject of this file */

/** Whole CSI and OSC sequences, so that coloured output reads as its text. */
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\x9d\n]*(?:\x07|\x1b\\|\x9c)/g
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu
const LINE_BREAKS = /\r\n|[\n\r\u2028\u2029]/
/** What `JSON.stringify` leaves raw. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]/gu

/** Text as one line that a terminal can only print. */
export const safeLine = (text: string): string =>
  text.replace(SEQUENCES, "").replace(/\s+/g, " ").replace(CONTROLS, "\ufffd").trim()

/** As `safeLine`, but keeps line breaks and indentation. */
export const safeLines = (text: string): Array<string> =>
  text
    .replace(SEQUENCES, "")
    .trimEnd()
    .split(LINE_BREAKS)
    .map((line) => line.replaceAll("\t", "    ").replace(CONTROLS, "\ufffd"))

/** JSON that parses to the same value, with every control character escaped. */
export const safeJson = (value: unknown): string =>
  JSON.stringify(value ?? null).replace(RAW_IN_JSON, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** A database's URL may be typed where a path or a word belongs, and then be quoted in an error. */
export const withoutPasswords = (text: string): string =>
  text.replace(/(\bpostgres(?:ql)?:\/\/[^:/\s]*:)\S*@/gi, "$1***@").replace(/([?&]password=)[^&\s]*/gi, "$1***")
