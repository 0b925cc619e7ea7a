import { type Input, withFile } from "./input.ts"

/** Drops ever smaller runs of lines, for as long as the input still fails. */
export async function minimise(input: Input, stillFails: (input: Input) => Promise<boolean>): Promise<Input> {
  let least = input
  for (const [path, all] of input.files) {
    let lines = all
    for (let size = 2 ** Math.floor(Math.log2(lines.length)); size >= 1; size /= 2) {
      for (let end = lines.length; end > 0; end -= size) {
        const fewer = [...lines.slice(0, Math.max(0, end - size)), ...lines.slice(end)]
        if (fewer.length > 0 && (await stillFails(withFile(least, path, fewer)))) lines = fewer
      }
    }
    least = withFile(least, path, lines)
  }
  return least
}
