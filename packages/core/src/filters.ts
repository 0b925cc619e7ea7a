// The filters of Rollcall's own Schemas. A generated guard calls them by name, since a closure cannot be printed.

import { isRecord, parseJson } from "./json.ts"

export { isHeld } from "./lifecycle/status.ts"

/** Far above any real count, and so far below 2^53 that a sum of such counts is still exact. */
const HIGHEST_COUNT = 1e12

export const isWireCount = (count: number): boolean => Number.isInteger(count) && count >= 0 && count <= HIGHEST_COUNT

export const isTimestamp = (text: string): boolean => Boolean(Date.parse(text))

export const isJsonObject = (json: string): boolean => isRecord(parseJson(json))

// These stand for Effect's filters.

export const isNonEmpty = (text: string): boolean => text.length > 0

export const isNonNegative = (number: number): boolean => number >= 0

export const isInt = (number: number): boolean => Number.isSafeInteger(number)

export const isFiniteNumber = (number: number): boolean => Number.isFinite(number)
