import { isOpen, type SubagentEvent } from "agent-rollcall"

/** The code under test: a status bar that names the children at work. */
export class Spinners {
  readonly #names = new Map<string, string>()

  readonly take = ({ subagent: { id, name, status } }: SubagentEvent): void => {
    if (isOpen(status)) this.#names.set(id, name ?? id)
    else this.#names.delete(id)
  }

  get text(): string {
    return [...this.#names.values()].join(", ") || "idle"
  }
}
