import { calcPrice, waitForUpdate } from "@pydantic/genai-prices"
import { usdAt } from "@agent-rollcall/core/internal"
import { describe, expect, it } from "vitest"
import { priceList } from "../src/index.ts"

const prices = priceList()
const small = { inputTokens: 1000, at: null }
const ratesOf = (model: string, request: { inputTokens: number; at: number | null } = small) => {
  const price = prices(model, request)
  return price && [price.input, price.output]
}

describe("the price list", () => {
  it("has each rate of a model", () => {
    expect(prices("claude-sonnet-4-5", small)).toEqual({
      input: 3,
      cachedInput: 0.3,
      cacheWrite: 3.75,
      hourCacheWrite: 6,
      output: 15,
    })
  })

  it("charges more for every token of a long request", () => {
    expect(ratesOf("claude-sonnet-4-5", { inputTokens: 200_000, at: null })).toEqual([3, 15])
    expect(ratesOf("claude-sonnet-4-5", { inputTokens: 200_001, at: null })).toEqual([6, 22.5])
    expect(ratesOf("gpt-5.4", { inputTokens: 272_001, at: null })).toEqual([5, 22.5])
  })

  it("takes the price of the request's time, and the newest when it has none", () => {
    const changed = Date.parse("2025-06-10")
    const times = [changed - 1, changed, changed - 1, null, 1e20, Number.NaN]
    expect(times.map((at) => ratesOf("o3", { inputTokens: 1, at })?.[0])).toEqual([10, 2, 10, 2, 2, 2])
  })

  it.each([
    ["claude-sonnet-4-5-20250929", 3, 15],
    ["claude-sonnet-4-5[1m]", 3, 15],
    ["claude-sonnet-4-5@20250929", 3, 15],
    ["Claude-Sonnet-4.5", 3, 15],
    ["anthropic/claude-sonnet-4-5-20250929[1m]", 3, 15],
    ["claude-sonnet-4-20250514", 3, 15],
    ["claude-opus-4-1-20250805", 15, 75],
    ["claude-3-5-haiku-latest", 0.8, 4],
    ["claude-3-5-sonnet-v2@20241022", 3, 15],
    ["global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3, 15],
    ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3, 16.5],
    ["amazon-bedrock/us.anthropic.claude-opus-4-6-v1", 5.5, 27.5],
    ["openrouter/anthropic/claude-sonnet-4.5", 3, 15],
    ["openai/gpt-5.4", 2.5, 15],
    ["my-gateway/gpt-5.4-2026-03-05", 2.5, 15],
    ["google/gemini-2.5-pro-preview-06-05", 1.25, 10],
  ])("knows %s", (model, input, output) => {
    expect(ratesOf(model)).toEqual([input, output])
  })

  it.each([
    "claude-opus-4-10",
    "claude-opus-4-9",
    "claude-sonnet-4-5-1",
    "claude-sonnet-4-50",
    "claude-sonnet-4-5-turbo",
    "claude-haiku-4-55-20270101",
    "claude-20",
    "google-vertex/claude-sonnet-4-6-2",
    "us.anthropic.claude-opus-4-6-1-v1:0",
    "gpt-5.45",
    "gpt-5-nano-2",
    "gpt-6.3-astra",
    "gemini-3.8-flash-ultra",
    "sonnet",
    "inherit",
    "<synthetic>",
    "constructor",
    "",
    "/",
    "a/".repeat(100_000),
  ])("does not guess at name %#", (model) => {
    expect(prices(model, small)).toBeUndefined()
  })

  it("agrees with its source on every model that the source names, and on no later version of one", async () => {
    const at = Date.parse("2026-09-01T12:00:00Z")
    const makers = (await waitForUpdate())?.filter(({ id }) => ["anthropic", "openai", "google"].includes(id)) ?? []
    let compared = 0
    for (const { id: providerId, models } of makers) {
      for (const { id } of models) {
        expect(prices(`${providerId}/${id}-77`, small), id).toBeUndefined()
        for (const inputTokens of [50_000, 200_000, 272_000, 900_000]) {
          const usage = {
            input_tokens: inputTokens,
            cache_read_tokens: 9000,
            cache_write_tokens: 700,
            output_tokens: 50,
          }
          const theirs = calcPrice({ ...usage, cache_write_1h_tokens: 300 }, id, {
            providerId,
            timestamp: new Date(at),
          })
          if (theirs?.model_price.input_mtok === undefined || theirs.model_price.output_mtok === undefined) continue
          const price = prices(`${providerId}/${id}`, { inputTokens, at })
          const tokens = { inputTokens, cachedInputTokens: 9000, outputTokens: 50 }
          const ours = price && usdAt(price, { ...tokens, cacheWriteTokens: 700, hourCacheWriteTokens: 300 })
          expect(ours, id).toBeCloseTo(theirs.total_price, 9)
          compared++
        }
      }
    }
    expect(compared).toBeGreaterThan(500)
  })
})

describe("overrides", () => {
  const own = { input: 1, output: 2 }

  it("come first, under any spelling, and the most exact of them wins", () => {
    const long = { input: 7, output: 8 }
    const lookup = priceList({ "claude-sonnet-4-5": own, "claude-sonnet-4-5[1m]": long, "gpt-6.3-astra": own })
    expect(lookup("anthropic/claude-sonnet-4-5-20250929", small)).toEqual(own)
    expect(lookup("claude-sonnet-4-5[1m]", small)).toEqual(long)
    expect(lookup("openai/gpt-6.3-astra", small)).toEqual(own)
    expect(lookup("gpt-6.3-astra-mini", small)).toBeUndefined()
    expect(lookup("gpt-5.4", small)?.input).toBe(2.5)
  })

  it("may be a function, which is asked about each request", () => {
    const lookup = priceList((_, { inputTokens }) => (inputTokens > 1000 ? own : undefined))
    expect([1000, 1001, 1000].map((inputTokens) => lookup("gpt-5.4", { inputTokens, at: null })?.input)).toEqual([
      2.5, 1, 2.5,
    ])
  })

  it("are checked when they are given", () => {
    expect(() => priceList({ m: { input: -1, output: 1 } })).toThrow(
      'The price of "m" needs a number of at least 0 as its input, not -1.',
    )
  })
})
