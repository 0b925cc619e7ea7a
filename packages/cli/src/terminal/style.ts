const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const

const WIDTH_OF_A_PIPE = 120

export type Colour = keyof typeof CODES

/** What a view needs to know of the terminal. */
export interface Style {
  readonly width: number
  readonly paint: (colour: Colour, text: string) => string
}

function wantsColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env
  if (NO_COLOR) return false
  if (FORCE_COLOR) return FORCE_COLOR !== "0" && FORCE_COLOR !== "false"
  return stream.isTTY && TERM !== "dumb"
}

export function styleOf(stream: NodeJS.WriteStream): Style {
  const widths = [stream.columns, Number(process.env.COLUMNS)]
  return {
    width: widths.find((width) => Number.isInteger(width) && width > 0) ?? WIDTH_OF_A_PIPE,
    paint: wantsColour(stream) ? (colour, text) => text && `\x1b[${CODES[colour]}m${text}\x1b[0m` : (_, text) => text,
  }
}
