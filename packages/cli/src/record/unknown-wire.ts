import { parseObject, recognises } from "@agent-rollcall/node/internal"
import { adapters } from "../providers.ts"
import { warn } from "../terminal/output.ts"

/** Blanking tells structure from prose by the field names of the known wires. */
export function watchBlankedWire(): { readonly see: (line: string) => void; readonly end: () => void } {
  let isKnown = false
  return {
    see(line) {
      const frame = isKnown ? undefined : parseObject(line)
      if (frame) isKnown = adapters.some((adapter) => recognises(adapter, frame))
    },
    end() {
      if (isKnown) return
      warn(
        "rollcall: No built-in adapter knows this wire, so --blank-prose may have blanked its ids and kinds. " +
          "If the recording does not replay, record again without it.",
      )
    },
  }
}
