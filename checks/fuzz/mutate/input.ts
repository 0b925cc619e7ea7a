import { type Input, type Lines, withFile } from "../input.ts"
import type { Random } from "../random.ts"
import { mutateBytes } from "./bytes.ts"
import { mutateStructure, sweepFields } from "./structure.ts"

const ID = /(?<=id":")[\w-]{4,}(?=")/gi

/** In every line from some point on, so that frames which name each other still do. */
function confuseIds(lines: Lines, random: Random): Lines {
  const ids = lines.join().match(ID)
  if (ids === null) return lines
  const one = random.pick(ids)
  const other = random.oneIn(4) ? random.pick(["__proto__", "constructor", ""]) : random.pick(ids)
  const swapped = random.oneIn(2) ? one : other
  const from = random.oneIn(2) ? 0 : random.below(lines.length)
  const confuse = (line: string) =>
    line.replace(/[\w-]{4,}/g, (id) => (id === one ? other : id === other ? swapped : id))
  return lines.map((line, index) => (index < from ? line : confuse(line)))
}

function disorder(lines: Lines, random: Random): Lines {
  const from = random.below(lines.length)
  const rest = lines.toSpliced(from, random.below(2))
  return random.oneIn(4) ? rest : rest.toSpliced(random.below(rest.length + 1), 0, ...lines.slice(from, from + 1))
}

function mutateLines(original: Lines, random: Random): Lines {
  let lines = random.oneIn(5) ? confuseIds(original, random) : original
  for (let moves = random.pick([0, 0, 1, 8]); moves > 0; moves--) lines = disorder(lines, random)
  // Half of all inputs stay JSON, since only those can be compared with plain pushes.
  const mutators = random.oneIn(2) ? [mutateStructure] : [mutateStructure, mutateBytes]
  const rarity = random.pick([2, 6, 20])
  const mutate = (line: string): string => {
    const mutated = random.pick(mutators)(line, original, random)
    return random.oneIn(4) ? mutate(mutated) : mutated
  }
  // A mutated copy beside the frame leaves the story whole, so that later frames still reach their handlers.
  const mutated = lines.flatMap((line) =>
    !random.oneIn(rarity) ? [line] : random.pick([[mutate(line)], [mutate(line), line], [line, mutate(line)]]),
  )
  return mutated.join("\n").split("\n")
}

/** Puts the copies before their frame, while what they say is still news. */
const sweepLines = (lines: Lines, random: Random): Lines =>
  lines.flatMap((line) => (random.below(lines.length) < 6 ? [...sweepFields(line, random), line] : [line]))

export function mutateInput(sample: Input, random: Random): Input {
  const chosen = random.pick([...sample.files.keys()])
  const mutate = random.oneIn(3) ? sweepLines : mutateLines
  let input = sample
  for (const [path, lines] of sample.files) {
    if (path === chosen || random.oneIn(3)) input = withFile(input, path, mutate(lines, random))
  }
  return input
}
