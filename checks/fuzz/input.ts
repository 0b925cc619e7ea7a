import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

/** The lines of a file, without their LF. Each character is one byte (Latin-1), so they can hold invalid UTF-8. */
export type Lines = ReadonlyArray<string>

/** A recording, which is one file, or the folder of a saved session. */
export interface Input {
  readonly name: string
  readonly kind: "recording" | "saved"
  readonly provider: string
  /** By their paths inside the folder. */
  readonly files: ReadonlyMap<string, Lines>
}

export const linesOf = (bytes: Buffer): Lines => bytes.toString("latin1").split("\n")

export const bytesOf = (lines: Lines): Buffer => Buffer.from(lines.join("\n"), "latin1")

export const withFile = (input: Input, path: string, lines: Lines): Input => ({
  ...input,
  files: new Map(input.files).set(path, lines),
})

export function writeInput({ files }: Input, folder: string): void {
  for (const [path, lines] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), bytesOf(lines))
  }
}
