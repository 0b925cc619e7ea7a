import type { Clock, Tap, TappedConnection, Traffic } from "@agent-rollcall/core"
import { isRecord, messageOf } from "@agent-rollcall/core/adapter"
import { parseObject, RECORDING_VERSION } from "@agent-rollcall/node/internal"
import { blank, frameMasker, Gaps, Secrets, Streams } from "@agent-rollcall/node/internal/masking"
import { homedir } from "node:os"
import { getSystemErrorMap } from "node:util"
import { openLineFile } from "./file.ts"

/** The options of `createRecorder`. */
export interface RecorderOptions {
  /** Whether keys, tokens and the home path are masked. The default is true. */
  readonly mask?: boolean | undefined
  /** More values to mask. */
  readonly secrets?: ReadonlyArray<string> | undefined
  /** Takes out all prose, and keeps ids, kinds, names and numbers. */
  readonly blankProse?: boolean | undefined
  /** Replaces a file that exists. Without it, such a file is one that cannot be written. */
  readonly overwrite?: boolean | undefined
  /** Called once, if the file cannot be written. The default prints a line on stderr. */
  readonly onError?: ((error: Error) => void) | undefined
  readonly clock?: Pick<Clock, "now"> | undefined
}

/** Give it as `record` to `attach` or to a live client, any number of times. */
export interface Recorder extends Tap {
  /** Why it stopped writing, if it did. */
  readonly error: Error | undefined
  /** Call it after the connections have ended, or their ends are not in the file. */
  readonly close: () => void
}

function reasonOf(error: unknown): string {
  const errno = isRecord(error) && typeof error.errno === "number" ? error.errno : 0
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error)
}

function textOf(frame: unknown): string {
  if (typeof frame === "string") return frame
  if (frame instanceof Uint8Array || frame instanceof ArrayBuffer) return new TextDecoder().decode(frame)
  return JSON.stringify(frame) ?? String(frame)
}

/** Undefined for a blank line. */
function fieldsFor(traffic: Traffic, clean: (value: unknown) => unknown): object | undefined {
  switch (traffic.kind) {
    case "inbound":
    case "outbound":
      try {
        const text = textOf(traffic.frame)
        const frame = parseObject(text)
        if (frame) return { frame: clean(frame) }
        return text.trim() === "" ? undefined : { text: clean(text) }
      } catch {
        return { text: "A frame that is circular or nested too deeply was left out." }
      }
    case "root":
      return Object(clean({ threadId: traffic.threadId, rootId: traffic.rootId }))
    case "signals":
      // One by one, since each delta is a piece of its own text.
      return { signals: traffic.signals.map((signal) => clean(signal)), stop: traffic.stop && clean(traffic.stop) }
    case "end": {
      const { cause, detail, exit } = traffic
      return {
        cause,
        detail: clean(detail),
        exit: exit && { code: exit.code, signal: exit.signal, wasClosed: exit.wasClosed },
      }
    }
  }
}

/** What each recorder that is still open has to do when the app exits. */
const lastDuties = new Set<() => void>()
const doLastDuties = (): void => lastDuties.forEach((duty) => duty())

/** Gives the function that calls it off. */
function atExit(duty: () => void): () => void {
  if (lastDuties.size === 0) process.on("exit", doLastDuties)
  lastDuties.add(duty)
  return () => {
    lastDuties.delete(duty)
    if (lastDuties.size === 0) process.off("exit", doLastDuties)
  }
}

/**
 * Writes a recording as it goes. It never throws: if the file fails, it says so once, and the traffic flows on. Each
 * line is written at once, so a crash loses none, unless the path is a pipe. Only the file's owner can read it.
 *
 * Masking finds secrets by their value, their shape or their name. It misses one that has no name, stands in a sentence
 * or a call, or is encoded, as in Base64. Of a value without quotes it masks only the first word, and only from 8
 * characters on, or 3 for a password.
 */
export function createRecorder(path: string | URL, options: RecorderOptions = {}): Recorder {
  const { mask = true, blankProse = false, overwrite = false, clock = Date } = options
  const { onError = ({ message }) => console.error(`rollcall: ${message}`) } = options
  let error: Error | undefined
  const file = openLineFile(path, overwrite, (cause) => {
    error = new Error(`Cannot record to ${path}: ${reasonOf(cause)}.`, { cause })
    onError(error)
  })
  const secrets = new Secrets()
  for (const secret of options.secrets ?? []) secrets.add(secret)
  secrets.addHome(homedir())
  const gaps = new Gaps()
  const unended = new Set<Streams>()
  let connections = 0

  function flush(): void {
    for (const streams of unended) streams.end()
    file.flush()
  }
  const forgetExit = file.isOpen() ? atExit(flush) : undefined

  function open({ provider, prefix, rootId, env = {}, phrases = [] }: TappedConnection) {
    for (const each of [process.env, env]) secrets.addEnvironment(each)
    const streams = new Streams(secrets, gaps)
    unended.add(streams)
    const maskFrame = mask ? frameMasker(secrets, streams) : (value: unknown) => value
    const clean = (value: unknown) => maskFrame(blankProse ? blank(value, phrases) : value)
    const connection = ++connections
    const write = (kind: string, fields: object) =>
      file.write(gaps.lineOf({ rollcall: kind, connection, at: clock.now(), ...fields }))

    if (connection === 1)
      file.write(gaps.lineOf({ rollcall: "recording", version: RECORDING_VERSION, provider: provider ?? null }))
    write("open", { provider, prefix, ...Object(maskFrame({ rootId })) })
    return (traffic: Traffic): void => {
      if (traffic.kind === "end" && unended.delete(streams)) streams.end()
      const fields = file.isOpen() ? fieldsFor(traffic, clean) : undefined
      if (fields) write(traffic.kind, fields)
    }
  }

  return {
    open,
    close() {
      flush()
      forgetExit?.()
      file.close()
    },
    get error() {
      return error
    },
  }
}
