// Finds a model in the list, and its rates at a time. A test holds both equal to what the vendor's `calcPrice` finds.

import type { ConditionalPrice, MatchLogic, ModelPrice } from "@pydantic/genai-prices"
import { type ListedModel, type ListedProvider, PROVIDERS } from "./providers.ts"

const DAY = 86_400_000
const COMPACT_DATE = /-(20\d\d)(\d\d)(\d\d)(?=[-:]|$)/g

/** `name` is in lower case. */
function matches(match: MatchLogic | undefined, name: string): boolean {
  if (match === undefined) return false
  if ("equals" in match) return name === match.equals.toLowerCase()
  if ("or" in match) return match.or.some((each) => matches(each, name))
  if ("and" in match) return match.and.every((each) => matches(each, name))
  if ("starts_with" in match) return name.startsWith(match.starts_with.toLowerCase())
  if ("ends_with" in match) return name.endsWith(match.ends_with.toLowerCase())
  if ("contains" in match) return name.includes(match.contains.toLowerCase())
  return new RegExp(match.regex).test(name)
}

const withId = (wanted: string) => PROVIDERS.find(({ id }) => id === wanted)

const hostNamed = (host: string) => withId(host) ?? PROVIDERS.find(({ providerMatch }) => matches(providerMatch, host))

const parsed = new Map<ListedProvider, ReadonlyArray<ListedModel>>()

function modelsOf(provider: ListedProvider): ReadonlyArray<ListedModel> {
  const models: ReadonlyArray<ListedModel> = parsed.get(provider) ?? JSON.parse(provider.models)
  parsed.set(provider, models)
  return models
}

function offeredBy(provider: ListedProvider, name: string): ListedModel | undefined {
  for (const each of [provider, ...provider.fallbacks.map(withId)]) {
    const model = each && modelsOf(each).find(({ match }) => matches(match, name))
    if (model !== undefined) return model
  }
  return undefined
}

const withDashedDates = (name: string): string =>
  name.replace(COMPACT_DATE, (whole, year: string, month: string, day: string) => {
    const date = `${year}-${month}-${day}`
    return new Date(date).getUTCDate() === Number(day) ? `-${date}` : whole
  })

const tidy = (name: string): string => name.toLowerCase().trim()

/** With no host, the name alone says whose model it is. So it does under LiteLLM, which only passes requests on. */
export function findModel(given: string, host = ""): ListedModel | undefined {
  const name = tidy(given)
  const isRelayed = host.toLowerCase() === "litellm"
  const [, inner, rest] = (isRelayed && /^([^/]+)\/(.+)$/s.exec(name)) || []
  if (inner && rest && hostNamed(tidy(inner))) return findModel(rest, inner)
  const provider =
    host === "" || isRelayed ? PROVIDERS.find(({ modelMatch }) => matches(modelMatch, name)) : hostNamed(tidy(host))
  return provider && (offeredBy(provider, name) ?? offeredBy(provider, withDashedDates(name)))
}

const timeOfDay = (at: number): number => ((at % DAY) + DAY) % DAY

function holdsAt({ constraint }: ConditionalPrice, at: number): boolean {
  if (constraint === undefined) return true
  if (constraint.type === "start_date") return at >= Date.parse(constraint.start_date)
  const start = Date.parse(`1970-01-01T${constraint.start_time}`)
  const end = Date.parse(`1970-01-01T${constraint.end_time}`)
  // The hours may span midnight.
  return timeOfDay(at - start) < timeOfDay(end - start)
}

export const ratesAt = (prices: ReadonlyArray<ConditionalPrice>, at: number): ModelPrice =>
  (prices.findLast((each) => holdsAt(each, at)) ?? prices[0])?.prices ?? {}
