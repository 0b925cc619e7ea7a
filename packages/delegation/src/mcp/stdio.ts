import { serveStdio as serve, StdioServerTransport } from "@modelcontextprotocol/server/stdio"
import type { Delegation } from "../api.ts"
import type { Caller } from "../tools/definitions.ts"
import { serverFor } from "./server.ts"

/** The options of `serveStdio`. */
export interface StdioOptions extends Caller {
  /** Told of faults in the server, and in the protocol, such as a message that is too long. */
  readonly onError?: ((error: Error) => void) | undefined
}

/** The tools, served over MCP on stdio. */
export interface StdioServer {
  /** Resolves once the client has gone, or after `close`. */
  readonly closed: Promise<void>
  /** Leaves the children to `delegation.close`. */
  readonly close: () => Promise<void>
}

/** Serves the tools to one caller on this process's stdin and stdout. */
export function serveStdio(delegation: Delegation, { onError, ...caller }: StdioOptions): StdioServer {
  let onClosed = (): void => {}
  const closed = new Promise<void>((resolve) => (onClosed = resolve))
  // The SDK keeps `onclose` for itself, and every way to end passes through `close`.
  class Transport extends StdioServerTransport {
    override close = () => super.close().finally(onClosed)
  }
  const handle = serve(() => serverFor(delegation, caller, { onError }), {
    transport: new Transport(),
    onerror: (error) => onError?.(error),
  })
  return { closed, close: () => handle.close() }
}
