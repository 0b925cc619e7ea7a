import { isDeepStrictEqual } from "node:util"
import { printable, quote } from "../play/print.ts"

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null

function firstDifference(actual: unknown, expected: unknown, path: ReadonlyArray<string>): string {
  if (isObject(actual) && isObject(expected)) {
    for (const key of new Set([...Object.keys(expected), ...Object.keys(actual)])) {
      const [is, was]: Array<unknown> = [Reflect.get(actual, key), Reflect.get(expected, key)]
      if (!isDeepStrictEqual(is, was)) return firstDifference(is, was, [...path, key])
    }
  }
  return `${printable(path.join("."))} is ${quote(actual)}, not ${quote(expected)}.`
}

/** Throws with the first field that differs. */
export function assertSame(when: string, actual: object, expected: object): void {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(`${when}, ${firstDifference(actual, expected, [])}`)
}
