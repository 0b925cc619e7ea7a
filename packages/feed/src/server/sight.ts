import { createHash } from "node:crypto"
import type { Access } from "./api.ts"

/** The roots that one client sees: those that the app allows it, or the one of them that it asked for. */
export class Sight {
  /** The same for clients that always see the same. Null if a function decides, whose answers may change. */
  readonly key: string | null
  readonly #allows: (rootId: string) => boolean
  /** The function's answers, as the client's copy reflects them. */
  readonly #told = new Map<string, boolean>()

  constructor(roots: Access["roots"], only: string | null, report: (error: unknown) => void) {
    const isWanted = (rootId: string) => only === null || rootId === only
    if (typeof roots === "function") {
      this.key = null
      this.#allows = (rootId) => {
        try {
          const answer: unknown = isWanted(rootId) && roots(rootId)
          if (!(answer instanceof Promise)) return answer === true
          answer.catch(report)
          throw new TypeError("`roots` must answer at once, not with a promise. Look rights up in `authorize`.")
        } catch (error) {
          report(error)
          return false
        }
      }
    } else if (roots === "all" || Array.isArray(roots)) {
      const listed = roots === "all" ? null : new Set(roots)
      const description = JSON.stringify([only, listed && [...listed].sort()])
      this.key = createHash("sha256").update(description).digest("base64url")
      this.#allows = (rootId) => isWanted(rootId) && (listed?.has(rootId) ?? true)
    } else {
      throw new TypeError('`authorize` must give null, or { roots } with "all", an array of root ids or a function.')
    }
  }

  allows(rootId: string): boolean {
    return this.#allows(rootId)
  }

  /** Whether the app allowed this id by name, or allowed all. A function may say yes to an id that is no root. */
  lists(id: string): boolean {
    return this.key !== null && this.#allows(id)
  }

  /** Those of these roots that it sees. Undefined if an answer has changed, so that its copy is wrong. */
  among(rootIds: Iterable<string>): Set<string> | undefined {
    const seen = new Set<string>()
    for (const rootId of rootIds) {
      const isSeen = this.#allows(rootId)
      if (isSeen) seen.add(rootId)
      if (this.key !== null) continue
      if (this.#told.get(rootId) === !isSeen) return undefined
      this.#told.set(rootId, isSeen)
    }
    return seen
  }

  /** The same, for a copy that starts anew. */
  afresh(rootIds: Iterable<string>): Set<string> {
    this.#told.clear()
    return this.among(rootIds) ?? new Set()
  }

  forget(rootId: string): void {
    this.#told.delete(rootId)
  }
}
