// The Codex adapter, made wrong on purpose in one way at a time.

import { codex } from "@agent-rollcall/codex-adapter"
import type { Adapter, Signal, Translation } from "@agent-rollcall/core/adapter"
import { assertConformance, type BrokenPromise } from "@agent-rollcall/testkit"
import { expect, test } from "vitest"
import { ownersOf } from "./support/owners.ts"
import { type Frame, recordings } from "./support/recordings.ts"

type Change = (translation: Translation, frame: Frame) => Translation

/** `makeChange` is called for each connection. */
const changed = (makeChange: () => Change): Adapter => ({
  ...codex,
  open(memory) {
    const { translate } = codex.open(memory)
    const change = makeChange()
    return { translate: (frame) => change(translate(frame), frame) }
  },
})

const mapped = (map: (signal: Signal) => Signal | Array<Signal>) =>
  changed(() => (translation) => ({ ...translation, signals: translation.signals.flatMap(map) }))

function brokenBy(adapter: Adapter): Map<string, string> {
  const chosen = ["codex/v2-child-interrupt", "codex/v1-nested"]
    .flatMap((wanted) => recordings.filter(({ name }) => name === wanted))
    .map((entry) => ({ ...entry, recording: entry.frames, owners: ownersOf(entry.frames) }))
  try {
    assertConformance({ adapter, recordings: chosen, seed: 1, runs: 10 })
    return new Map()
  } catch (error) {
    return new Map((error as AggregateError).errors.map(({ promise, message }: BrokenPromise) => [promise, message]))
  }
}

test("with no change, it breaks no promise", () => {
  expect(brokenBy(mapped((signal) => signal))).toEqual(new Map())
})

test.each([
  {
    fault: "takes idle for success",
    promise: "ends-for-the-right-reason",
    evidence: /ends as completed \(reported\), not as interrupted/,
    adapter: mapped((signal) =>
      signal.type === "hint" && signal.source === "idle" ? { ...signal, type: "report" } : signal,
    ),
  },
  {
    fault: "adds up cumulative usage",
    promise: "usage-is-never-overstated",
    evidence: /shows \d+ in and \d+ out, and it spent[^]*Seed 1, [^]*shrunk to/,
    adapter: mapped((signal) =>
      signal.type === "total" ? { ...signal, type: "call", messageId: null, exact: true } : signal,
    ),
  },
  {
    fault: "registers the root as a child, as well as a root",
    promise: "root-is-no-child",
    evidence: /is registered under "app"/,
    adapter: mapped((signal) =>
      signal.type === "root" ? [signal, { type: "register", id: signal.id, parentId: "app" }] : signal,
    ),
  },
  {
    fault: "registers the root as a child of a root that it made up",
    promise: "root-is-no-child",
    evidence: /is registered under "app"/,
    adapter: mapped((signal) =>
      signal.type === "root"
        ? [
            { type: "root", id: "app" },
            { type: "register", id: signal.id, parentId: "app" },
          ]
        : signal,
    ),
  },
  {
    fault: "tags a child's frame as the root's",
    promise: "frames-have-their-owner",
    evidence: /tagged as the root's, but it is the child "[\w-]+"'s:\n.*turn\/completed/,
    adapter: changed(() => {
      let root: string | undefined
      return (translation, frame) => {
        root ??= translation.signals.find(({ type }) => type === "root")?.id
        return root && frame?.method === "turn/completed" ? { ...translation, threadId: root } : translation
      }
    }),
  },
  {
    fault: "tells an end before its result",
    promise: "ended-carries-outcome",
    evidence: /result is null, not/,
    adapter: changed(() => (translation, frame) => ({
      ...translation,
      signals: translation.signals.flatMap((one): Array<Signal> => {
        if (one.type === "output" && frame?.params?.item?.type === "agentMessage") return []
        return one.type === "hint" && one.source === "idle" ? [{ ...one, type: "report" }] : [one]
      }),
    })),
  },
  {
    fault: "never registers a child",
    promise: "lists-every-child",
    evidence: /is not listed/,
    adapter: mapped((signal) => (signal.type === "register" ? [] : signal)),
  },
  {
    fault: "drops an end that comes before the registration",
    promise: "order-changes-nothing",
    evidence: /In this order[^]*Seed 1/,
    adapter: changed(() => {
      const known = new Set<string>()
      return (translation) => {
        for (const { type, id } of translation.signals) if (type === "register" || type === "root") known.add(id)
        return { ...translation, signals: translation.signals.filter(({ id }) => known.has(id)) }
      }
    }),
  },
  {
    fault: "counts children in a variable of its own",
    promise: "restore-changes-nothing",
    evidence: /With a restore after every frame/,
    adapter: changed(() => {
      let count = 0
      return (translation) => ({
        ...translation,
        signals: translation.signals.map((one) => (one.type === "register" ? { ...one, role: `${++count}` } : one)),
      })
    }),
  },
  {
    fault: "gives each copy of a message its own id",
    promise: "repeats-are-silent",
    evidence: /With every frame twice/,
    adapter: changed(() => {
      let count = 0
      const renamed = (one: Signal): Signal =>
        one.type === "output" && one.item?.kind === "text" ? { ...one, item: { ...one.item, id: `${++count}` } } : one
      return (translation) => ({ ...translation, signals: translation.signals.map(renamed) })
    }),
  },
  {
    fault: "leaves out output tokens",
    promise: "usage-is-exact",
    evidence: /outputTokens is 0, not/,
    adapter: mapped((one) => (one.type === "total" ? { ...one, tokens: { ...one.tokens, outputTokens: 0 } } : one)),
  },
  {
    fault: "trusts a frame's shape",
    promise: "garbage-is-harmless",
    evidence: /failed on this frame[^]*turn\/started/,
    adapter: changed(() => (translation, frame) => {
      return frame?.method === "turn/started" ? { ...translation, at: frame.params.turn.startedAt * 1000 } : translation
    }),
  },
  {
    fault: "complains of a sound frame",
    promise: "reads-every-frame",
    evidence: /line 1, invalid_frame: Odd/,
    adapter: changed(() => (translation) => ({ ...translation, problem: "Odd." })),
  },
  {
    fault: "claims every object",
    promise: "detects-its-wire",
    evidence: /detect is true for/,
    adapter: { ...codex, detect: (frame: unknown) => typeof frame === "object" },
  },
  {
    fault: "skims a frame wrongly",
    promise: "text-equals-parsed",
    evidence: /As text/,
    adapter: {
      ...codex,
      open: (memory) => ({
        ...codex.open(memory),
        skim: (text) => (text.includes("tokenUsage") ? { threadId: null, signals: [] } : undefined),
      }),
    } satisfies Adapter,
  },
])("an adapter that $fault breaks $promise", ({ adapter, promise, evidence }) => {
  const message = brokenBy(adapter).get(promise)
  expect(message).toContain(`the codex adapter breaks the promise ${promise}: `)
  expect(message).toMatch(evidence)
})
