// How far compressed data may grow.

import { UnreadableInput } from "./error.ts"

const FREE_MIB = 16
const MAX_RATIO = 250

export type Compression = "gzip" | "zstd"

export const allowance = (packedBytes: number) => FREE_MIB * 1024 * 1024 + MAX_RATIO * packedBytes

export const bomb = (compression: Compression) =>
  new UnreadableInput(
    "unsupported_format",
    `The ${compression} data grows past the limit of ${FREE_MIB} MiB plus ${MAX_RATIO} times its size; if you trust it, decompress it first.`,
  )
