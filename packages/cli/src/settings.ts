// What each command sets its Rollcall up with: prices, and where transcripts are kept and found.

import type { Adapter, Price, PriceLookup, RollcallOptions, TranscriptSource } from "@agent-rollcall/core"
import { checkedPrices } from "@agent-rollcall/core/internal"
import { savedTranscripts } from "@agent-rollcall/node"
import { priceList } from "@agent-rollcall/prices"
import { plainMessageOf, usageFailure } from "./failure.ts"
import { onlyWith } from "./usage/arguments.ts"
import type { Flags } from "./usage/flags.ts"

type PriceTable = Readonly<Record<string, Price>>

async function readPrices(path: string): Promise<PriceTable> {
  const { readJsonObject } = await import("./json-file.ts")
  const table: PriceTable = Object(await readJsonObject(path))
  try {
    checkedPrices(table)
  } catch (error) {
    throw usageFailure(`${path}: ${plainMessageOf(error)}`)
  }
  return table
}

export interface Settings extends RollcallOptions {
  readonly prices: PriceLookup
}

/** The prices of `--prices` come first, then `ownPrices`, then the kept list. */
export async function settingsOf(
  flags: Flags<"db" | "noTranscripts" | "prices">,
  ownPrices: PriceTable = {},
): Promise<Settings> {
  onlyWith(flags, "db", ["noTranscripts"])
  const given = flags.prices === undefined ? {} : await readPrices(flags.prices)
  return {
    prices: priceList({ ...ownPrices, ...given }),
    transcripts: flags.db !== undefined && !flags.noTranscripts,
  }
}

/** The providers' usual homes, for a transcript of which too little was kept. */
export const homesOf = (adapters: ReadonlyArray<Adapter>): Array<TranscriptSource> =>
  adapters.map((adapter) => savedTranscripts(adapter))

/** A page shows and searches transcripts, also after the provider's process or a pipe has gone. */
export const forPage = ({ noTranscripts }: Flags<"noTranscripts">) => ({ transcripts: !noTranscripts })
