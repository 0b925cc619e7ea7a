import { inspect, isDeepStrictEqual } from "node:util"

/** A broken promise. `promise` stays the same while its input is minimised. */
export class Fault extends Error {
  readonly promise: string

  constructor(promise: string, detail: string) {
    super(`${promise}: ${detail}`)
    this.promise = promise
  }
}

export const show = (value: unknown): string =>
  inspect(value, { depth: 4, maxStringLength: 200, maxArrayLength: 10, breakLength: Infinity })

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null

function firstDifference(actual: unknown, expected: unknown, path: string): string {
  if (isNested(actual) && isNested(expected)) {
    const keys = [...Object.keys(actual), ...Object.keys(expected)]
    const key = keys.find((each) => !isDeepStrictEqual(actual[each], expected[each]))
    if (key !== undefined) return firstDifference(actual[key], expected[key], `${path}/${key}`)
  }
  return `${path} is ${show(actual)}, not ${show(expected)}`
}

export function expectSame(promise: string, actual: unknown, expected: unknown): void {
  if (!isDeepStrictEqual(actual, expected)) throw new Fault(promise, firstDifference(actual, expected, ""))
}
