import type { Adapter, Fields } from "@agent-rollcall/core/adapter"
import type { AcpDialect } from "./dialect.ts"
import { openDialectControl } from "./dialect-control.ts"
import { capabilitiesFor, withBuiltIn } from "./dialects/all.ts"
import { detect, openTranslator } from "./translate.ts"

export type { AcpCall, AcpChild, AcpDialect } from "./dialect.ts"

/** The `acp` adapter with dialects of the app's own, which are tried before the built-in ones. */
export function acpWith(own: ReadonlyArray<AcpDialect>): Adapter {
  const dialects = withBuiltIn(own)
  return {
    name: "acp",
    detect,
    open: (memory, wants) => openTranslator(dialects, memory, wants),
    phrases: dialects.flatMap(({ phrases = [] }) => phrases),
    control: (context) => openDialectControl(dialects, context),
  }
}

/** Reads any agent that speaks the Agent Client Protocol, in version 1 or 2. */
export const acp: Adapter = acpWith([])

/** The `clientCapabilities` to offer in `initialize`, without which some agents hide their children. */
export const acpCapabilities = (own: ReadonlyArray<AcpDialect> = []): Fields => capabilitiesFor(own, {})
