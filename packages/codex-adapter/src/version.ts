import type { Context } from "./context.ts"

/** The oldest minor version that was seen to count forks from zero, and to send its usage once for each call. */
const RECENT_SINCE = 177

/** Undefined if the text names no version. */
export function namesRecent(text: string | null | undefined): boolean | undefined {
  const [, major, minor] = /(?:^|\/)(\d+)\.(\d+)\.\d+/.exec(text ?? "") ?? []
  return major === undefined ? undefined : Number(major) > 0 || Number(minor) >= RECENT_SINCE
}

/** Snapshots hold this key. */
const KEY = "counts-from-zero"

export function noteVersion({ local }: Context, text: string | null | undefined): void {
  const isNamedRecent = namesRecent(text)
  if (isNamedRecent) local.set(KEY, "yes")
  else if (isNamedRecent === false) local.delete(KEY)
}

export const isRecent = ({ local }: Context): boolean => local.get(KEY) !== undefined
