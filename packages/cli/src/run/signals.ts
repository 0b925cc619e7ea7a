// The provider has a process group of its own, so a terminal that closes tells only this process.
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const

/** Under npm or npx, one Ctrl-C arrives twice: from the terminal, and passed on. */
const ECHO_MS = 250

interface Signals {
  readonly first: Promise<void>
  readonly second: Promise<void>
  readonly close: () => void
}

export function watchSignals(): Signals {
  let firstAt: number | undefined
  let onFirst = (): void => {}
  let onSecond = (): void => {}
  const first = new Promise<void>((resolve) => (onFirst = resolve))
  const second = new Promise<void>((resolve) => (onSecond = resolve))

  function onSignal(): void {
    firstAt ??= performance.now()
    onFirst()
    if (performance.now() - firstAt >= ECHO_MS) onSecond()
  }

  for (const signal of SIGNALS) process.on(signal, onSignal)
  return { first, second, close: () => SIGNALS.forEach((signal) => process.off(signal, onSignal)) }
}
