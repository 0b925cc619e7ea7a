// The two ways to reach Codex: a process of this client's own, and a server that other apps may share.

import { ProviderUnavailable, type Rollcall, Unauthorized } from "@agent-rollcall/core"
import { DEFAULT_REQUEST_TIMEOUT_MS } from "@agent-rollcall/node/adapter"
import type { CodexClient, CodexProcessOptions, CodexWebSocketOptions } from "./options.ts"
import { Session } from "./session.ts"
import { openSocket } from "./socket.ts"

/** Starts `codex app-server`, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnCodex(rollcall: Rollcall, options: CodexProcessOptions = {}): Promise<CodexClient> {
  const args = ["app-server", ...(options.args ?? [])]
  const session = new Session(rollcall, options, { isShared: false })
  return session.client(await session.live.spawn({ ...options, args }))
}

function addressOf(url: string): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined
  if ((address?.protocol === "ws:" || address?.protocol === "wss:") && address.hash === "") return address
  throw new ProviderUnavailable("The url of codex must look like ws://127.0.0.1:4500 or wss://host/path.")
}

/** A token that was read from its file often ends in a line break. */
function bearerOf(token: string | undefined): string | undefined {
  const bearer = token?.trim()
  if (bearer === undefined || /^[ -~]*$/.test(bearer)) return bearer || undefined
  throw new Unauthorized("The token holds a character that a header cannot carry. Pass one line of ASCII.")
}

/** Joins a running `codex app-server --listen ws://…`, and joins it again after a drop. Rejects with a `ProviderError`. */
export async function connectCodex(rollcall: Rollcall, options: CodexWebSocketOptions): Promise<CodexClient> {
  const url = addressOf(options.url)
  const token = bearerOf(options.token)
  const secrets = { SERVER_TOKEN: token, SERVER_PASSWORD: url.password }
  const session = new Session(rollcall, options, { isShared: true, secrets })
  const { live } = session
  const timeoutMs = options.requestTimeoutMs ?? DEFAULT_REQUEST_TIMEOUT_MS
  await live.join((channel) => openSocket(rollcall, live, { ...channel, url, token, timeoutMs }))
  return session.client(null)
}
