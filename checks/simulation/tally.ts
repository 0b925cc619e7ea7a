/** How often each thing happened or was checked, by its name. */
export type Counts = Record<string, number>

export function count(counts: Counts, name: string, times = 1): void {
  counts[name] = (counts[name] ?? 0) + times
}

export function addCounts(sum: Counts, more: Counts): void {
  for (const [name, times] of Object.entries(more)) count(sum, name, times)
}

/** A name is `group: thing`. Each provider has a column. */
export function formatCounts(byProvider: Readonly<Record<string, Counts>>): string {
  const columns = Object.entries(byProvider)
  const names = [...new Set(columns.flatMap(([, counts]) => Object.keys(counts)))].sort()
  const width = Math.max(...names.map((name) => name.length))
  const row = (name: string, cell: (provider: string, counts: Counts) => string): string =>
    [
      name.padEnd(width),
      ...columns.map(([provider, counts]) => cell(provider, counts).padStart(Math.max(9, provider.length))),
    ].join(" ")
  return [
    row("", (provider) => provider),
    ...names.map((name) => row(name, (_, counts) => counts[name]?.toLocaleString("en-US") ?? "-")),
  ].join("\n")
}
