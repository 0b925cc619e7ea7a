import { isIdField, leavesOf, rewrite } from "@agent-rollcall/node/internal/masking"
import { type Difference, differences } from "./compare.ts"
import { answeredIdOf, requestIdOf, type ScriptStep, withAnsweredId } from "./script.ts"

/** A shorter id could be any other text by chance. */
const DISTINCTIVE_LENGTH = 8

const lettersOf = (name: string): string => name.replace(/[-_]/g, "").toLowerCase()

export interface Comparison {
  /** Those that are not just the client's choice of an id. */
  readonly differences: ReadonlyArray<Difference>
  /** Takes the frame for the recorded one, and notes its ids. */
  readonly accept: () => void
}

/** The ids that the client chose in the recording, and those that it chooses this time. */
export class Ids {
  readonly #requests = new Map<unknown, unknown>()
  readonly #chosen = new Map<string, string>()
  readonly #shared: Map<string, string>
  /** An id that the provider showed first is not the client's to choose. */
  readonly #providers = new Set<unknown>()
  readonly #steps: ReadonlyArray<ScriptStep>

  /** `shared` has the choices of all connections, since a later one may resume what an earlier one began. */
  constructor(steps: ReadonlyArray<ScriptStep>, shared: Map<string, string>) {
    this.#steps = steps
    this.#shared = shared
    const clients = new Set<unknown>()
    for (const { kind, frame } of steps) {
      for (const [, value] of leavesOf(frame)) {
        if (kind === "outbound") clients.add(value)
        else if (!clients.has(value)) this.#providers.add(value)
      }
    }
  }

  /** An option such as `--session-id X` chooses the first value of the field of that name, however that is spelt. */
  takeArguments(args: ReadonlyArray<string>): void {
    for (const [index, arg] of args.entries()) {
      const [, option, value = args[index + 1]] = /^--([a-z-]+-id)(?:=(.+))?$/.exec(arg) ?? []
      if (option === undefined || value === undefined) continue
      const [, recorded] =
        this.#steps
          .flatMap(({ frame }) => [...leavesOf(frame)])
          .find(([name, each]) => lettersOf(name) === lettersOf(option) && each) ?? []
      if (typeof recorded === "string") this.#choose(recorded, value)
    }
  }

  /** A frame of the provider's, as this client must see it. */
  translate(frame: unknown): unknown {
    const answered = answeredIdOf(frame)
    const renamed = this.#renamed(frame, this.#shared)
    return this.#requests.has(answered) ? withAnsweredId(renamed, this.#requests.get(answered)) : renamed
  }

  compare(recorded: unknown, sent: unknown, ignored: ReadonlySet<string>): Comparison {
    const [recordedId, sentId] = [requestIdOf(recorded), requestIdOf(sent)]
    const areRequests = recordedId !== undefined && sentId !== undefined
    const isAnswer = answeredIdOf(recorded) !== undefined
    const choices = new Map<string, string>()
    const taken = new Set(this.#chosen.values())

    const isChoice = ({ path, field, recorded: before, sent: now }: Difference): boolean => {
      if (areRequests && (path === "id" || path === "request_id")) return true
      if (isAnswer || !isIdField(field)) return false
      if (lettersOf(field) === "requestid" && this.#requests.has(before)) return this.#requests.get(before) === now
      if (typeof before !== "string" || typeof now !== "string" || before.length < DISTINCTIVE_LENGTH) return false
      if (this.#providers.has(before) || taken.has(before)) return false
      choices.set(before, now)
      return true
    }

    return {
      differences: [...differences(this.#renamed(recorded), sent, ignored)].filter((each) => !isChoice(each)),
      accept: () => {
        if (areRequests) this.#requests.set(recordedId, sentId)
        for (const [before, now] of choices) this.#choose(before, now)
      },
    }
  }

  #choose(recorded: string, now: string): void {
    for (const choices of [this.#chosen, this.#shared]) choices.set(recorded, now)
  }

  #renamed(frame: unknown, others?: ReadonlyMap<string, string>): unknown {
    const rename = (text: string): string => this.#chosen.get(text) ?? others?.get(text) ?? text
    return rewrite(frame, { text: rename, name: rename })
  }
}
