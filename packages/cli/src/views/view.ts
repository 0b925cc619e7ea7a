/** One way to show a Rollcall. It is made before any input is read, so that it can listen. */
export interface View {
  /** Told which input the frames that follow are from. */
  readonly onInput?: (label: string) => void
  /** The lines that can be printed already. */
  readonly drain?: () => Iterable<string>
  /** The rest, once all input is read. */
  readonly finish: () => Iterable<string>
}
