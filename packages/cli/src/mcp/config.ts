import * as Either from "effect/Either"
import { ArrayFormatter } from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { anyOf, usageFailure } from "../failure.ts"
import { readJsonObject } from "../json-file.ts"
import { agentNamed, AGENTS } from "../providers.ts"

const optional = <S extends Schema.Schema.Any>(schema: S) => Schema.optionalWith(schema, { exact: true })
const byName = <S extends Schema.Schema.Any>(value: S) => Schema.Record({ key: Schema.String, value })

const Name = Schema.NonEmptyString
const Count = Schema.Int.pipe(Schema.positive())
const Dollars = Schema.Finite.pipe(Schema.nonNegative())

const Tier = Schema.Struct({ provider: Name, model: optional(Name) })

const ProviderConfig = Schema.Struct({
  bin: optional(Name),
  args: optional(Schema.Array(Schema.String)),
  env: optional(byName(Schema.String)),
  cwd: optional(Name),
})
export type ProviderConfig = typeof ProviderConfig.Type

const Price = Schema.Struct({
  input: Dollars,
  cachedInput: optional(Dollars),
  cacheWrite: optional(Dollars),
  hourCacheWrite: optional(Dollars),
  output: Dollars,
})

const Config = Schema.Struct({
  default: optional(Tier),
  roles: optional(byName(Schema.Array(Tier).pipe(Schema.minItems(1)))),
  providers: optional(byName(ProviderConfig)),
  prices: optional(byName(Price)),
  budget: optional(Schema.Struct({ tokens: optional(Count), steps: optional(Count), usd: optional(Dollars) })),
  concurrency: optional(Count),
  maxDepth: optional(Count),
  maxFanOut: optional(Count),
  timeoutMs: optional(Count.pipe(Schema.lessThan(2 ** 31))),
})
type Config = typeof Config.Type

const EXPECTED = anyOf([...AGENTS.keys(), "acp-NAME"].map((name) => `"${name}"`))

function faultsOfNames({ default: tier, roles = {}, providers = {} }: Config): Array<string> {
  const uses: Array<readonly [place: string, name: string]> = [
    ...Object.keys(providers).map((name) => [`providers.${name}`, name] as const),
    ...(tier === undefined ? [] : [["default.provider", tier.provider] as const]),
    ...Object.entries(roles).flatMap(([role, tiers]) =>
      tiers.map(({ provider }, index) => [`roles.${role}.${index}.provider`, provider] as const),
    ),
  ]
  return uses.flatMap(([place, name]) => {
    const agent = agentNamed(name)
    if (agent === undefined) return `${place}: Expected ${EXPECTED}, actual ${JSON.stringify(name)}`
    return agent.needsCommand && !providers[name]?.bin ? `${place}: give its command in providers.${name}.bin` : []
  })
}

export async function readConfig(path: string): Promise<Config> {
  const json = await readJsonObject(path)
  const decoded = Schema.decodeUnknownEither(Config)(json, { errors: "all", onExcessProperty: "error" })
  const faults = Either.isLeft(decoded)
    ? ArrayFormatter.formatErrorSync(decoded.left).map(({ path, message }) => `${path.join(".")}: ${message}`)
    : faultsOfNames(decoded.right)
  if (Either.isLeft(decoded) || faults.length > 0) throw usageFailure(`${path}: ${faults.slice(0, 5).join("; ")}`)
  const config = decoded.right
  if (config.default === undefined && Object.keys(config.roles ?? {}).length === 0) {
    throw usageFailure(`${path}: give "default" or "roles", such as {"default": {"provider": "claude"}}.`)
  }
  return config
}
