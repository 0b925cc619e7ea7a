/** A `ts` block of a Markdown page. Each is a complete program. */
export interface Example {
  /** The page and the line of its opening fence: `README.md:12`. */
  readonly name: string
  readonly code: string
  /** False for a fence marked `ts no-run`, which is only type-checked. */
  readonly runs: boolean
  /** The `text` block that directly follows it, if one does. */
  readonly stdout: string | undefined
  /** The major version of Effect that it is written for, if any. */
  readonly effect: 3 | 4 | undefined
}

const FENCE = /^(?<indent> *)(?<ticks>`{3,})(?<info>[^`\n]*)\n(?<body>[^]*?)^ *\k<ticks> *$/gm

const blocksOf = (markdown: string) =>
  [...markdown.matchAll(FENCE)].map(({ 0: whole, index, groups: { indent = "", info = "", body = "" } = {} }) => ({
    start: index,
    end: index + whole.length,
    words: info.trim().split(/\s+/),
    body: body.replace(new RegExp(`^${indent}`, "gm"), ""),
  }))

function effectOf(code: string): Example["effect"] {
  if (/from ["']agent-rollcall(\/[\w-]+)?\/effect["']/.test(code)) return 3
  return /from ["'](@?effect|agent-rollcall-effect)["'/]/.test(code) ? 4 : undefined
}

/** A program that is no part of a page. It runs, and checks itself. */
export const exampleOf = (name: string, code: string): Example => ({
  name,
  code,
  runs: true,
  stdout: undefined,
  effect: effectOf(code),
})

export const extractExamples = (page: string, text: string): Array<Example> => {
  const markdown = text.replaceAll("\r\n", "\n")
  return blocksOf(markdown).flatMap(({ start, end, words, body }, index, blocks) => {
    if (words[0] !== "ts" && words[0] !== "typescript") return []
    const next = blocks[index + 1]
    const isOutput = next?.words[0] === "text" && markdown.slice(end, next.start).trim() === ""
    return {
      name: `${page}:${markdown.slice(0, start).split("\n").length}`,
      code: body,
      runs: !words.includes("no-run"),
      stdout: isOutput ? next.body : undefined,
      effect: effectOf(body),
    }
  })
}
