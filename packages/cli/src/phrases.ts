/** "a, b or c" */
export const anyOf = (words: Iterable<string>): string =>
  new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words)

export const subagentCount = (count: number): string => `${count} subagent${count === 1 ? "" : "s"}`
