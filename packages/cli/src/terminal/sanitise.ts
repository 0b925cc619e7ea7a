/** What `JSON.stringify` leaves raw. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]/gu

/** JSON that parses to the same value, with every control character escaped. */
export const safeJson = (value: unknown): string =>
  JSON.stringify(value ?? null).replace(RAW_IN_JSON, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** A database's URL may be typed where a path or a word belongs, and then be quoted in an error. */
export const withoutPasswords = (text: string): string =>
  text.replace(/(\bpostgres(?:ql)?:\/\/[^:/\s]*:)\S*@/gi, "$1***@").replace(/([?&]password=)[^&\s]*/gi, "$1***")
