import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** Writes the chunks to a file, which lasts as long as `use` runs. */
export async function withInputFile<A>(chunks: Iterable<string>, use: (file: string) => Promise<A>): Promise<A> {
  const folder = await mkdtemp(join(tmpdir(), "rollcall-bench-"))
  try {
    const file = join(folder, "frames.jsonl")
    await writeFile(file, chunks)
    return await use(file)
  } finally {
    await rm(folder, { recursive: true })
  }
}
