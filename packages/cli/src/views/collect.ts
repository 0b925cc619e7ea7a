/**
 * Keeps entries for each thread that `query` may turn out to mean. A name or a part of an id is resolved only at the
 * end of the input, so that is every thread, unless one has exactly that id.
 */
export function collectFor<A>(query: string) {
  const byThread = new Map<string, Array<A>>()

  /** The list to add to, or undefined for a thread that cannot be meant. */
  function listFor(id: string): Array<A> | undefined {
    const known = byThread.get(id)
    if (known || byThread.has(query)) return known
    if (id === query) byThread.clear()
    const list: Array<A> = []
    byThread.set(id, list)
    return list
  }

  return { byThread, listFor }
}
