import { calcPrice, waitForUpdate } from "@pydantic/genai-prices"
import { expect, test } from "vitest"
import { sampleOf } from "../../../checks/long.ts"
import { findModel, ratesAt } from "../src/search.ts"

const providers = await waitForUpdate()
const RATES = ["input", "output", "output_reasoning", "cache_read", "cache_write", "cache_write_1h"]
const tokenRates = (rates) => RATES.map((name) => rates[`${name}_mtok`])
const textsIn = (match) => (typeof match === "string" ? [match] : Object.values(match ?? {}).flatMap(textsIn))

function expectAsVendor(name, providerId, at) {
  const theirs = calcPrice({}, name, { providerId, timestamp: new Date(at) })
  const model = findModel(name, providerId)
  const ours = model && [model.id, tokenRates(Array.isArray(model.prices) ? ratesAt(model.prices, at) : model.prices)]
  expect(ours ?? null, `${providerId} ${name} ${at}`).toEqual(
    theirs && [theirs.model.id, tokenRates(theirs.model_price)],
  )
}

test("each spelling of each model finds what the vendor's code finds", () => {
  const cases = providers.flatMap(({ id, provider_match, models }) =>
    models.flatMap((model) =>
      [...new Set([model.id, ...textsIn(model.match)])].flatMap((name) => [
        ...[undefined, "", "nobody", "LiteLLM", "azure", id, ...textsIn(provider_match)].map((host) => [name, host]),
        [` ${name.toUpperCase()}`, id.toUpperCase()],
        [name.replace(/(20\d\d)-(\d\d)-(\d\d)/, "$1$2$3"), id],
        [`${name}-20250231`, id],
        [`${id}/${name}`, "litellm"],
      ]),
    ),
  )
  expect(cases.length).toBeGreaterThan(10_000)
  for (const [name, host] of sampleOf(cases, 13)) expectAsVendor(name, host, Date.parse("2026-09-01T12:00:00Z"))
})

test("a price that depends on the date or the hour changes when the vendor's does", () => {
  const edges = providers.flatMap(({ id, models }) =>
    models.flatMap((model) =>
      [model.prices].flat().flatMap(({ constraint }) => {
        const { start_date, start_time, end_time } = constraint ?? {}
        const times = start_time ? [start_time, end_time].map((time) => `2026-09-01T${time}`) : []
        return [...times, ...(start_date ? [start_date] : [])].map((time) => [model.id, id, Date.parse(time)])
      }),
    ),
  )
  expect(edges.length).toBeGreaterThan(10)
  for (const [name, host, edge] of edges) for (const at of [0, edge - 1, edge]) expectAsVendor(name, host, at)
})
