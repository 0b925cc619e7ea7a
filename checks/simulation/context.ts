import { Knowledge } from "./checks/knowledge.ts"
import { Random } from "./random.ts"
import type { Fault } from "./schedule.ts"
import { count, type Counts } from "./tally.ts"
import { EPOCH, Time } from "./time.ts"

/** What the parts of one simulation share. */
export class Context {
  readonly time = new Time()
  readonly knowledge = new Knowledge(this.time.now)
  /** Both are the present step's. */
  random = new Random(0)
  faults: ReadonlyArray<Fault> = []
  /** The first promise that was broken. It is kept, not thrown, since Rollcall catches what a listener throws. */
  failure: string | null = null
  /** How many times faster than life the providers are. */
  speed = 1
  /** Set only while a failure is being told. */
  readonly log: ((line: string) => void) | undefined
  readonly lines: Array<string> | undefined
  readonly #counts: Counts
  #serial = 0

  constructor(counts: Counts, lines?: Array<string>) {
    this.#counts = counts
    this.lines = lines
    if (lines === undefined) return
    this.log = (line) => {
      if (this.failure === null) lines.push(`${String(this.time.now() - EPOCH).padStart(6)} ${line}`)
    }
  }

  readonly serial = (): number => ++this.#serial

  readonly onThrown = (error: unknown): void =>
    this.fail("nothing throws", (error instanceof Error && error.stack) || String(error))

  paced(ms: number): number {
    return Math.ceil(ms / this.speed)
  }

  count(name: string): void {
    count(this.#counts, name)
  }

  /** `promise` names the kind of failure, and `detail` this case of it. */
  fail(promise: string, detail: string): void {
    this.log?.(`FAILED: ${promise}: ${detail}`)
    this.failure ??= promise
  }
}
