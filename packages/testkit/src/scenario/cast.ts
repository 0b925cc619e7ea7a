// Who is in a script, and which steps each can take next.

import type { ScenarioStep } from "@agent-rollcall/core/adapter"

export const ROOT = "root"

export interface ScenarioLine {
  readonly name: string
  readonly step: ScenarioStep | { readonly type: "register" }
  /** These two are for a spawn. */
  readonly parent?: string
  readonly isLate?: boolean
}

interface Member {
  readonly parent: string | undefined
  state: "working" | "asking" | "ended"
  isRegistered: boolean
}

const isCount = (value: number) => Number.isSafeInteger(value) && value >= 0

export class Cast {
  readonly #members = new Map<string, Member>([[ROOT, { parent: undefined, state: "ended", isRegistered: true }]])

  /** Takes the line, or else says why it is impossible and changes nothing. */
  take(line: ScenarioLine): string | undefined {
    const problem = this.#problemWith(line)
    if (problem !== undefined) return problem
    const { name, step, parent, isLate } = line
    const member = this.#members.get(name)
    if (member === undefined) this.#members.set(name, { parent, state: "working", isRegistered: !isLate })
    else if (step.type === "register") member.isRegistered = true
    else if (step.type === "complete" || step.type === "fail" || step.type === "interrupt") member.state = "ended"
    else member.state = step.type === "ask" ? "asking" : "working"
    return undefined
  }

  end(name: string): void {
    const member = this.#members.get(name)
    if (member !== undefined) member.state = "ended"
  }

  #problemWith({ name, step, parent = ROOT }: ScenarioLine): string | undefined {
    const member = this.#members.get(name)
    if (step.type === "spawn") {
      if (typeof name !== "string" || name === "") return "a child needs a name"
      if (member !== undefined) return `the name "${name}" is taken`
      return this.#notWorking(parent)
    }
    if (member === undefined) return this.#notWorking(name)
    if (name === ROOT && ["followUp", "retry", "fail", "interrupt"].includes(step.type)) {
      return "this step is for children; the root has startTurn and endTurn"
    }
    switch (step.type) {
      case "register":
        return member.isRegistered ? `"${name}" is registered already; spawn it with { late: true }` : undefined
      case "start":
        return member.state === "ended" ? undefined : "the root's turn has not ended"
      case "followUp":
        if (member.state !== "ended") return `"${name}" has not ended`
        return member.isRegistered ? this.#notWorking(member.parent ?? ROOT) : `"${name}" has not registered`
      case "answer":
        return member.state === "asking" ? undefined : `"${name}" has no open approval`
      case "interrupt":
        return member.state === "asking" ? undefined : this.#notWorking(name)
      case "spend":
        if (isCount(step.tokens.inputTokens) && isCount(step.tokens.outputTokens)) return this.#notWorking(name)
        return "inputTokens and outputTokens must be whole numbers, 0 or more"
      default:
        return this.#notWorking(name)
    }
  }

  #notWorking(name: string): string | undefined {
    const state = this.#members.get(name)?.state
    if (state === undefined) return `nobody is named "${name}"; spawn it first`
    if (state === "asking") return `"${name}" waits for an approval; answer it first`
    if (state === "working") return undefined
    return name === ROOT
      ? "the root's turn has ended; call startTurn first"
      : `"${name}" has ended; call followUp first`
  }
}

/** A script that no provider could follow, or that the chosen one could not. */
export class InvalidScenario extends Error {
  readonly _tag = "InvalidScenario"
  override readonly name = "InvalidScenario"
}

/** `index` 0 is the start of the root's first turn, which no call makes, so it equals the count of calls. */
export const impossible = (index: number, { name, step }: ScenarioLine, reason: string): InvalidScenario =>
  new InvalidScenario(`Step ${index} (${step.type} "${name}") is impossible: ${reason}.`)
