export const DEFAULT_LEASE_MS = 30_000
export const DEFAULT_RETRY_MS = 30_000

export function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value
  throw new RangeError(`${name} must be a whole number of at least ${least}, not ${String(value)}.`)
}
