export const appendBounded = <A>(list: ReadonlyArray<A>, value: A, limit: number): ReadonlyArray<A> =>
  (list.length < limit ? list : list.slice(list.length - limit + 1)).concat([value])

const CUT_MARK = "… [cut]"
const encoder = new TextEncoder()
const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
const markBytes = encoder.encode(CUT_MARK).length

/** Empty text counts as none. Cut text is copied, because a slice would keep the whole original alive. */
export function boundText(text: string | null | undefined, bytes: number): string | null {
  if (!text) return null
  if (text.length * 3 <= bytes) return text
  const room = new Uint8Array(bytes)
  if (encoder.encodeInto(text, room).read === text.length) return text
  const { written } = encoder.encodeInto(text, room.subarray(0, Math.max(0, bytes - markBytes)))
  return decoder.decode(room.subarray(0, written)) + CUT_MARK
}

export const isCut = (text: string | null): boolean => text !== null && text.endsWith(CUT_MARK)
