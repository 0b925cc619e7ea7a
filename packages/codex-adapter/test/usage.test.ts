import { describe, expect, test } from "vitest"
import { rootStarted, spawned, turn, usage } from "./frames.ts"
import { feed, recording } from "./support.ts"

test("a child's total spans its runs, and leaves out its descendants and the thread it was forked from", () => {
  expect(feed(recording("v2-followup")).child().usage).toMatchObject({ inputTokens: 2900, complete: true })
  expect(feed(recording("v1-forked")).child().usage).toMatchObject({ inputTokens: 1400, complete: true })
  const { child, rollcall } = feed(recording("v1-nested"))
  expect(child()).toMatchObject({ usage: { inputTokens: 4200 }, steps: 3, contextTokens: 1656 })
  expect(rollcall.subtreeUsage(child().id)).toMatchObject({ inputTokens: 5700, complete: true })
})

test.each(["v1-retry", "v1-fail-then-followup"])("%s: a failed model call leaves usage incomplete", (name) => {
  expect(feed(recording(name)).child()).toMatchObject({
    status: "completed",
    usage: { incompleteReason: "call_abandoned" },
  })
})

test("usage is not complete when the last message and its total were both missed", () => {
  const frames = recording("v1-approval")
  const { child, items } = feed(
    frames.filter(({ params }) => params?.item?.id !== "msg_4" && params?.tokenUsage?.total.inputTokens !== 2600),
  )
  expect(child().usage).toMatchObject({ inputTokens: 1200, incompleteReason: "partly_reported" })
  expect(items.at(-1)).toMatchObject({ kind: "text", text: "alpha finished." })
})

describe("after a parent that spent 1000 tokens", () => {
  function usageOf(version: string, ...totals: Array<object>) {
    const parent = [rootStarted(version), usage("root", 1000, 1000), spawned("a")]
    return feed([...parent, turn("started", "a"), ...totals, turn("completed", "a")]).child().usage
  }

  test("an old version's forked child is not charged for what its first total holds beyond its first call", () => {
    expect(usageOf("0.120.0", usage("a", 1200, 200), usage("a", 1500, 300))).toMatchObject({
      inputTokens: 500,
      outputTokens: 50,
      incompleteReason: "inherited_estimated",
    })
  })

  test("nor for a first total that is a copy of its parent's", () => {
    const spent = usageOf("0.120.0", usage("a", 1000, 1000), usage("a", 1300, 300))
    expect(spent).toMatchObject({ inputTokens: 300, complete: false })
  })

  test("an old version's child that was not forked is exact", () => {
    const spent = usageOf("0.120.0", usage("a", 200, 200), usage("a", 500, 300))
    expect(spent).toMatchObject({ inputTokens: 500, complete: true })
  })

  test("a current version's child inherits nothing, even if its first total was missed", () => {
    expect(usageOf("0.177.3", usage("a", 500, 300))).toMatchObject({ inputTokens: 500, complete: true })
  })
})
