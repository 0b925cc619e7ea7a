// The limit on how many children run at once. First come, first served.

interface Turn {
  /** Null once withdrawn. */
  grant: (() => void) | null
  next: Turn | null
}

export class Slots {
  #free: number
  #first: Turn | null = null
  #last: Turn | null = null

  constructor(size: number) {
    this.#free = size
  }

  /** Returns a function that withdraws the request. */
  request(grant: () => void): () => void {
    const turn: Turn = { grant, next: null }
    if (this.#last === null) this.#first = turn
    else this.#last.next = turn
    this.#last = turn
    this.#serve()
    return () => (turn.grant = null)
  }

  /** Takes one even if none is free. The next that is given back then goes to nobody. */
  overdraw(): void {
    this.#free--
  }

  giveBack(): void {
    this.#free++
    this.#serve()
  }

  #serve(): void {
    while (this.#free > 0 && this.#first !== null) {
      const turn = this.#first
      this.#first = turn.next
      turn.next = null
      if (this.#first === null) this.#last = null
      if (turn.grant === null) continue
      this.#free--
      turn.grant()
    }
  }
}

/** One child's hold on a slot. Each method may be called in any state. */
export class Seat {
  readonly #slots: Slots
  #isHeld = false
  #withdraw: (() => void) | undefined

  constructor(slots: Slots) {
    this.#slots = slots
  }

  /** Resolves when it is held, or when `leave` has withdrawn the request. */
  async take(): Promise<void> {
    if (this.#isHeld) return
    this.leave()
    await new Promise<void>((resolve) => {
      const withdraw = this.#slots.request(() => {
        this.#isHeld = true
        resolve()
      })
      this.#withdraw = () => {
        withdraw()
        resolve()
      }
    })
  }

  /** For work that goes on whether or not a slot is free. */
  seize(): void {
    if (this.#isHeld) return
    this.leave()
    this.#isHeld = true
    this.#slots.overdraw()
  }

  leave(): void {
    this.#withdraw?.()
    this.#withdraw = undefined
    if (!this.#isHeld) return
    this.#isHeld = false
    this.#slots.giveBack()
  }
}
