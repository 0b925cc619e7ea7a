import type { ThreadFile } from "./family.ts"
import { Merge } from "./merge.ts"
import type { Reading } from "./reading.ts"
import type { ThreadPlayer } from "./session.ts"
import { type OnTailRow, Tail } from "./tail.ts"

/** Gives one thread's file to its player, or all of its files if it is split. */
export class Parts {
  readonly #reading: Reading
  readonly #player: ThreadPlayer
  /** With the time of each one's first row, by which it is known if it moves. */
  readonly #tails = new Map<Tail, number | null>()
  #merge: Merge | undefined
  #hasLostRows = false

  constructor(reading: Reading, player: ThreadPlayer) {
    this.#reading = reading
    this.#player = player
  }

  /** Reads what is new in these files. */
  async read(files: ReadonlyArray<ThreadFile>): Promise<void> {
    const sizes = new Map(files.map((file) => [this.#tailOf(file, files), file.bytes]))
    if (this.#tails.size > 1 && this.#merge === undefined) {
      this.#merge = new Merge(this.#player, files[0]?.saved.placeOf)
      // The merge must know the rows that were played before it.
      for (const tail of this.#tails.keys()) tail.restart()
    }
    const readers = new Map<Tail, AsyncGenerator<void>>()
    for (const [tail, size] of sizes) if (tail.isBehind(size)) readers.set(tail, tail.read(size))
    if (this.#merge) await this.#merge.run(readers)
    else for (const reader of readers.values()) while (!(await reader.next()).done);
    for (const tail of readers.keys()) if (tail.hasFailed) this.loseRows()
  }

  loseRows(): void {
    if (!this.#hasLostRows) this.#player.loseRows()
    this.#hasLostRows = true
  }

  readonly #take: OnTailRow = (tail, text, line, isRepeat) => {
    if (this.#merge) this.#merge.take(tail, text, line, isRepeat)
    else if (!isRepeat) this.#player.play(tail.path, text, line)
  }

  #tailOf({ path, thread }: ThreadFile, files: ReadonlyArray<ThreadFile>): Tail {
    for (const tail of this.#tails.keys()) if (tail.path === path) return tail
    for (const [tail, startedAt] of this.#tails) {
      if (startedAt !== thread.startedAt || files.some((file) => file.path === tail.path)) continue
      tail.restart(path)
      return tail
    }
    const tail = new Tail(this.#reading, path, this.#take)
    this.#tails.set(tail, thread.startedAt)
    this.#reading.files++
    return tail
  }
}
