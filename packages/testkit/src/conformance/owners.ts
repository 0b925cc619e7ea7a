import type { FrameTag } from "@agent-rollcall/core"
import { playSteps } from "../play/play.ts"
import { printStep, quote } from "../play/print.ts"
import type { Step } from "../play/steps.ts"
import type { Case, Owners } from "./case.ts"

const KINDS = new Set(["root", "connection", "foreign"])

export function readOwners<Frame>(owners: Owners<Frame>, steps: ReadonlyArray<Step>): Case["ownerOf"] {
  if (typeof owners === "function") {
    // Only the author knows the type of the provider's frames.
    return ({ kind, frame, line }) => (kind === "inbound" ? owners(frame as Frame, line) : undefined)
  }
  const lastLine = steps.at(-1)?.line ?? 0
  const byLine = new Map<number, string>()
  for (const [owner, ranges] of Object.entries(owners)) {
    for (const range of ranges.split(",")) {
      const [, from, to = from] = /^\s*(\d+)(?:-(\d+))?\s*$/.exec(range) ?? []
      if (!(1 <= Number(from) && Number(from) <= Number(to) && Number(to) <= lastLine)) {
        throw new TypeError(`The owner ${quote(owner)} has ${quote(range)}, which is no range in lines 1-${lastLine}.`)
      }
      for (let line = Number(from); line <= Number(to); line++) {
        if (byLine.has(line)) throw new TypeError(`Line ${line} is given two owners.`)
        byLine.set(line, owner)
      }
    }
  }
  return ({ line }) => byLine.get(line)
}

const ownerIn = ({ owner, subagentId }: FrameTag): string => subagentId ?? owner
const inWords = (owner: string): string =>
  owner === "foreign" ? "foreign" : KINDS.has(owner) ? `the ${owner}'s` : `the child ${quote(owner)}'s`

export function framesHaveTheirOwner({ adapter, steps, ownerOf }: Case): void {
  playSteps(adapter, steps, {
    afterStep(rollcall, step, tag) {
      if (tag === null) return
      const given = ownerOf(step)
      // A child's frames are foreign until it is visible.
      const owner = given === undefined || KINDS.has(given) || rollcall.get(given) ? given : "foreign"
      if (owner === undefined ? tag.owner !== "child" : owner === ownerIn(tag)) return
      const truth = owner === undefined ? "no child is given as its owner" : `it is ${inWords(owner)}`
      throw new Error(`This frame is tagged as ${inWords(ownerIn(tag))}, but ${truth}:\n${printStep(step)}`)
    },
  })
}
