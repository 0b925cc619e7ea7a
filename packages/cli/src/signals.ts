import { EXIT, Stopped } from "./failure.ts"

// The provider has a process group of its own, so a terminal that closes tells only this process. SIGBREAK is
// Ctrl-Break on Windows, and never comes elsewhere.
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const

/** Under npm or npx, one Ctrl-C arrives twice: from the terminal, and passed on. */
const ECHO_MS = 250

interface Signals {
  readonly first: Promise<void>
  /** Rejects at the first. */
  readonly stopped: Promise<never>
  readonly second: Promise<void>
  readonly close: () => void
}

export function watchSignals(): Signals {
  let firstAt: number | undefined
  let onFirst = (): void => {}
  let onSecond = (): void => {}
  const first = new Promise<void>((resolve) => (onFirst = resolve))
  const second = new Promise<void>((resolve) => (onSecond = resolve))
  const stopped = first.then(() => Promise.reject(new Stopped()))
  stopped.catch(() => {})

  function onSignal(): void {
    firstAt ??= performance.now()
    onFirst()
    if (performance.now() - firstAt >= ECHO_MS) onSecond()
  }

  for (const signal of SIGNALS) process.on(signal, onSignal)
  return { first, stopped, second, close: () => SIGNALS.forEach((signal) => process.off(signal, onSignal)) }
}

/** A signal that no command listens for ends the process at once. The returned function says whether any has come. */
export function exitOnUnwatchedSignals(): () => boolean {
  let wasSignalled = false
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      wasSignalled = true
      if (process.listenerCount(signal) === 1) process.exit(EXIT.interrupted)
    })
  }
  return () => wasSignalled
}
