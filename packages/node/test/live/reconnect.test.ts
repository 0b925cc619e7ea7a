import { expect, it, vi } from "vitest"
import { Reconnector } from "../../src/adapter.ts"
import { Unauthorized } from "@agent-rollcall/core"

const dropped = (cause) => ({ ended: Promise.resolve(cause) })
const refuse = (error) => vi.fn(() => Promise.reject(error))

function stayJoined(options, rejoin) {
  const waits = []
  const after = (ms, callback) => {
    waits.push(ms)
    queueMicrotask(callback)
    return () => {}
  }
  const reconnector = new Reconnector("fake", { now: () => 0, after }, options)
  return { waits, ended: reconnector.stayJoined(dropped("It was cut."), rejoin, new AbortController().signal) }
}

it("backs off up to forty times the first wait, and gives up with the cause and the last failure", async () => {
  const { waits, ended } = stayJoined({ reconnectAttempts: 8, reconnectDelayMs: 10 }, refuse(new Error("No route.")))
  expect((await ended).message).toBe("The connection to fake was lost: It was cut. No route.")
  const shares = [10, 20, 40, 80, 160, 320, 400, 400].map((longest, index) => waits[index] / longest)
  expect([waits.length, shares.filter((share) => share >= 0.5 && share <= 1).length]).toEqual([8, 8])
})

it("counts its attempts afresh after each success", async () => {
  const rejoin = refuse(new Error("No route.")).mockResolvedValueOnce(dropped("again"))
  expect((await stayJoined({ reconnectAttempts: 2 }, rejoin).ended).message).toContain("lost: again.")
  expect(rejoin).toHaveBeenCalledTimes(3)
})

it("does not try refused credentials twice", async () => {
  const rejoin = refuse(new Unauthorized("Wrong token."))
  await stayJoined({}, rejoin).ended
  expect(rejoin).toHaveBeenCalledOnce()
})

it("stops waiting, and tries nothing, once the client closes", async () => {
  const [hangUp, rejoin] = [new AbortController(), vi.fn()]
  const after = () => (queueMicrotask(() => hangUp.abort()), () => {})
  await new Reconnector("fake", { now: () => 0, after }, {}).stayJoined(dropped("cut"), rejoin, hangUp.signal)
  expect(rejoin).not.toHaveBeenCalled()
})

it.each([{ silenceMs: 0 }, { reconnectAttempts: -1 }, { reconnectDelayMs: NaN }])("refuses %o", (options) => {
  expect(() => stayJoined(options, vi.fn())).toThrow(`${Object.keys(options)} must be at least`)
})
