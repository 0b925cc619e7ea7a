export interface Random {
  /** A whole number from 0 up to, but not including, `bound`. */
  readonly below: (bound: number) => number
  readonly oneIn: (times: number) => boolean
  readonly pick: <A>(choices: ReadonlyArray<A>) => A
}

/** Each case has a stream of its own, so any one can be run again alone. */
export function randomFor(seed: number, index: number): Random {
  const mix = (value: number) => {
    const half = Math.imul(value ^ (value >>> 16), 0x21f0aaad)
    const whole = Math.imul(half ^ (half >>> 15), 0x735a2d97)
    return (whole ^ (whole >>> 15)) >>> 0
  }
  let state = mix(mix(seed) + index)
  const below = (bound: number) => Math.floor((mix((state = (state + 0x9e3779b9) | 0)) / 2 ** 32) * bound)
  return {
    below,
    oneIn: (times) => below(times) === 0,
    pick(choices) {
      const choice = choices[below(choices.length)]
      if (choice === undefined) throw new RangeError("There is nothing to pick from.")
      return choice
    },
  }
}
