import { isRecord } from "@agent-rollcall/core/adapter"
import { contentOf, type RecordingSource } from "../play/steps.ts"
import { Ids } from "./ids.ts"
import { type Accept, Performance } from "./performance.ts"
import { scriptsOf } from "./script.ts"
import { serveExecutable, serveWebSocket } from "./transports.ts"

/** These differ from one machine or release of an app to the next. */
const ALWAYS_IGNORED = ["cwd", "workingDirectory", "clientInfo"]

/** A recording's path, file URL, text or lines. */
export type FakeSource = RecordingSource | { readonly text: string }

/** The options of `fakeProvider`. */
export interface FakeOptions {
  /** Names of fields in which the client may differ from the recording, besides its folder and `clientInfo`. */
  readonly ignore?: ReadonlyArray<string> | undefined
}

/** A recording that is being served as a provider. */
export interface Fake {
  /** An executable that speaks over stdio, for as long as this process serves it. On Windows, a script for Node. */
  readonly bin: string
  /** A WebSocket server on loopback. */
  readonly url: string
  /** Ends the present connections, as a crash of the provider would. */
  readonly crash: () => void
  /** Close the client first. Rejects with `ClientStrayed` unless the client sent all that was recorded, and no more. */
  readonly close: () => Promise<void>
}

/** Its message shows the first difference between the client and the recording. */
export class ClientStrayed extends Error {
  override readonly name = "ClientStrayed"
  readonly _tag = "ClientStrayed"
}

const hasText = (source: FakeSource): source is { readonly text: string } =>
  isRecord(source) && typeof source.text === "string"

/**
 * Serves a recording to an app. Each process or socket that the app opens gets the recording's next connection.
 * Recorded pauses are skipped, and a recorded crash is played. A socket's drop and reconnect is not.
 *
 * Copilot's client sends the model and provider that its `env` names, so give it the recorded ones.
 */
export async function fakeProvider(source: FakeSource, options: FakeOptions = {}): Promise<Fake> {
  const scripts = scriptsOf(hasText(source) ? source.text : contentOf(source))
  const ignored = new Set([...ALWAYS_IGNORED, ...(options.ignore ?? [])])
  const chosen = new Map<string, string>()
  const performances: Array<Performance> = []
  let stray: string | undefined
  const onStray = (message: string): void => void (stray ??= message)
  const miscount = (opened: number) =>
    `The recording has ${scripts.length} of the provider's connections, and the client opened ${opened}.`

  const accept: Accept = (line, args) => {
    const script = scripts[performances.length]
    if (script === undefined) {
      const message = miscount(scripts.length + 1)
      onStray(message)
      line.end({ code: 1, signal: null }, message)
      return { onText() {}, onEnd() {} }
    }
    const ids = new Ids(script.steps, chosen)
    ids.takeArguments(args)
    const performance = new Performance(script, { line, ids, ignored, onStray })
    performances.push(performance)
    return performance
  }

  const executable = await serveExecutable(accept)
  const socket = await serveWebSocket(accept).catch((error) => executable.close().then(() => Promise.reject(error)))

  async function close(): Promise<void> {
    for (const performance of performances) performance.onEnd()
    if (performances.length < scripts.length) onStray(miscount(performances.length))
    await Promise.all([executable.close(), socket.close()])
    if (stray !== undefined) throw new ClientStrayed(stray)
  }

  let closing: Promise<void> | undefined
  return {
    bin: executable.bin,
    url: socket.url,
    crash: () => performances.forEach((performance) => performance.end({ code: null, signal: "SIGKILL" })),
    close: () => (closing ??= close()),
  }
}
