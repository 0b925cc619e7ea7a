// Node 20 cannot compress with zstd, but the format also has blocks that are stored as they are.

const HEADER = Buffer.from("28b52ffd0058", "hex")
const BLOCK_BYTES = 128 * 1024
const [RAW, REPEATED] = [0, 1]

function block(type: number, size: number, content: Uint8Array, isLast = false): Buffer {
  const header = Buffer.alloc(3)
  header.writeUIntLE(size * 8 + type * 2 + Number(isLast), 0, 3)
  return Buffer.concat([header, content])
}

const frame = (blocks: Array<Buffer>) => Buffer.concat([HEADER, ...blocks, block(RAW, 0, Buffer.alloc(0), true)])

export function zstd(content: string | Uint8Array): Buffer {
  const bytes = Buffer.from(content)
  const blocks: Array<Buffer> = []
  for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
    const piece = bytes.subarray(start, start + BLOCK_BYTES)
    blocks.push(block(RAW, piece.length, piece))
  }
  return frame(blocks)
}

/** Four bytes for each 128 KiB of "x". */
export const zstdBomb = (blocks: number) => frame(Array(blocks).fill(block(REPEATED, BLOCK_BYTES, Buffer.from("x"))))

/** Its first block is of a type that does not exist. */
export const damagedZstd = () => zstd("{}\n".repeat(50)).fill(0xff, HEADER.length)
