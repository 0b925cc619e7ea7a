/* oxlint-disable no-control-regex -- control characters are the subject of this file */

/** Whole CSI and OSC sequences, so that coloured output reads as its text. */
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\x9d\n]*(?:\x07|\x1b\\|\x9c)/g
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu
const LINE_BREAKS = /\r\n|[\n\r\u2028\u2029]/

/** Text as one line that a terminal or a page can only print. */
export const safeLine = (text: string): string =>
  text.replace(SEQUENCES, "").replace(/\s+/g, " ").replace(CONTROLS, "\ufffd").trim()

/** As `safeLine`, but keeps line breaks and indentation. */
export const safeLines = (text: string): Array<string> =>
  text
    .replace(SEQUENCES, "")
    .trimEnd()
    .split(LINE_BREAKS)
    .map((line) => line.replaceAll("\t", "    ").replace(CONTROLS, "\ufffd"))
