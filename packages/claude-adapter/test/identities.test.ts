import { expect, test } from "vitest"
import { Identities } from "../src/identities.ts"

test.each(["message-", "two\nlines-"])("the latest ids that begin with %j are known, in bounded room", (prefix) => {
  const ids = new Identities(new Map(), "root")
  for (let n = 0; n < 200; n++) expect(ids.addRecent("booked", "root", prefix + n)).toBe(true)
  expect(ids.addRecent("booked", "root", prefix + 190)).toBe(false)
  expect(ids.getAll("booked", "root").length).toBeLessThanOrEqual(33)
})
