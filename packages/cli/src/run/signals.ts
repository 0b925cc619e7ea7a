// The provider has a process group of its own, so a terminal that closes tells only this process.
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const

/** Under npm or npx, one Ctrl-C arrives twice: from the terminal, and passed on. */
const ECHO_MS = 250

/** `first` resolves at the first signal. `onSecond` is called once, at the next. */
export function watchSignals(onSecond: () => void): { readonly first: Promise<void>; readonly close: () => void } {
  let firstAt: number | undefined
  let hasHurried = false
  let onFirst = (): void => {}
  const first = new Promise<void>((resolve) => (onFirst = resolve))

  function onSignal(): void {
    firstAt ??= performance.now()
    onFirst()
    if (hasHurried || performance.now() - firstAt < ECHO_MS) return
    hasHurried = true
    onSecond()
  }

  for (const signal of SIGNALS) process.on(signal, onSignal)
  return { first, close: () => SIGNALS.forEach((signal) => process.off(signal, onSignal)) }
}
