// What stands in a recording for the text that was taken out.

export const BLANKED = "[blanked]"
export const HOME = "~"

/** Equal secrets get equal numbers, so an id that holds one still tells its thread from the others. */
export const masked = (number: number): string => `[masked-${number}]`

/** Text of which it was not yet known whether it begins a secret. */
export const UNDECIDED = masked(0)

const PLACEHOLDER = /\[blanked\]|\[masked-\d+\]|~/

/** Whether `text` may be what was there before `recorded` was masked or blanked. */
export function fits(recorded: string, text: string): boolean {
  const [first = "", ...rest] = recorded.split(PLACEHOLDER)
  const last = rest.pop()
  if (last === undefined || !text.startsWith(first)) return recorded === text
  let position = first.length
  for (const part of rest) {
    const found = text.indexOf(part, position)
    if (found === -1) return false
    position = found + part.length
  }
  return text.slice(position).endsWith(last)
}
