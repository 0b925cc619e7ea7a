import { expect, it } from "vitest"
import { InvalidScenario } from "../src/scenario/cast.ts"
import { scenario } from "../src/scenario/scenario.ts"

const form = {
  name: "a toy",
  open: (stage) => ({
    newId: () => stage.uuid(),
    write(actor, { type }) {
      const write = () => stage.emit({ [type]: actor.name })
      if (type === "spawn") stage.announce(actor, write)
      else write()
    },
  }),
}

it.each([
  [(s) => s.say("b", "Hi."), 'Step 2 (say "b") is impossible: nobody is named "b"; spawn it first.'],
  [(s) => s.spawn("b", { parent: "c" }), 'nobody is named "c"'],
  [(s) => s.spawn("a"), 'the name "a" is taken'],
  [(s) => s.spawn("root"), 'the name "root" is taken'],
  [(s) => s.spawn(""), "needs a name"],
  [(s) => s.fail("a").complete("a"), '"a" has ended'],
  [(s) => s.fail("a").interrupt("a"), '"a" has ended'],
  [(s) => s.fail("a").spawn("b", { parent: "a" }), '"a" has ended'],
  [(s) => s.followUp("a"), '"a" has not ended'],
  [(s) => s.complete("a").endTurn().followUp("a"), "the root's turn has ended"],
  [(s) => s.spawn("b", { late: true }).fail("b").followUp("b"), '"b" has not registered'],
  [(s) => s.answer("a", "allow"), "no open approval"],
  [(s) => s.ask("a", "ls").answer("a", "yes"), '"allow" or "deny"'],
  [(s) => s.ask("a", "ls").complete("a"), "waits for an approval"],
  [(s) => s.register("a"), "registered already"],
  [(s) => s.startTurn(), "has not ended"],
  [(s) => s.fail("root"), "for children"],
  [(s) => s.spend("a", { inputTokens: -1, outputTokens: 0 }), "whole numbers"],
  [(s) => s.build(form, { seed: 0.5 }), "seed must be"],
  [(s) => s.build(form, { startAt: NaN }), "startAt must be"],
  [(s) => s.build(form).idOf("b"), 'named "b"'],
])("refuses an impossible script: %#, %s", (act, message) => {
  expect(() => act(scenario().spawn("a"))).toThrow(InvalidScenario)
  expect(() => act(scenario().spawn("a"))).toThrow(message)
})

it("goes on after a refused step, and holds a late registration", () => {
  const script = scenario().spawn("a", { late: true })
  expect(() => script.answer("a", "deny")).toThrow(InvalidScenario)
  expect(script.fail("a").register("a").build(form).text).toBe('{"start":"root"}\n{"fail":"a"}\n{"spawn":"a"}\n')
})
