// Tells at once that an id is not in a long list, as it nearly never is. To look at each of a thread's remembered ids
// would take a tenth of a replay. The lists stay plain data: a sieve is kept beside one, and passed on to its successor.

const SHORTEST = 32
const SIZE = 256

/** The hashes of at least the latest `SIZE` ids. A hash is never 0, which stands for an entry with no id. */
interface Sieve {
  readonly hashes: Int32Array
  count: number
}

const sieves = new WeakMap<ReadonlyArray<unknown>, Sieve>()

function hashOf(id: string | null): number {
  if (id === null) return 0
  let hash = id.length
  for (let n = Math.max(0, id.length - 16); n < id.length; n++) hash = (Math.imul(hash, 31) + id.charCodeAt(n)) | 0
  return (hash << 1) | 1
}

function add(sieve: Sieve, id: string | null): void {
  sieve.hashes[sieve.count++ % SIZE] = hashOf(id)
}

/** False only if no entry has this id, and every entry has one. */
export function mayHold<A>(list: ReadonlyArray<A>, id: string, idOf: (entry: A) => string | null): boolean {
  if (list.length < SHORTEST || list.length > SIZE) return true
  let sieve = sieves.get(list)
  if (sieve === undefined) {
    sieves.set(list, (sieve = { hashes: new Int32Array(SIZE).fill(2), count: 0 }))
    for (const entry of list) add(sieve, idOf(entry))
  }
  const wanted = hashOf(id)
  const { hashes } = sieve
  for (let n = 0; n < SIZE; n++) if (hashes[n] === wanted || hashes[n] === 0) return true
  return false
}

/** `next` has the ids of `list`, but for its oldest perhaps, and then `added` if that is given. */
export function succeeding<A>(list: ReadonlyArray<A>, next: ReadonlyArray<A>, added?: string | null): ReadonlyArray<A> {
  const sieve = list.length < SHORTEST ? undefined : sieves.get(list)
  if (sieve === undefined) return next
  sieves.delete(list)
  sieves.set(next, sieve)
  if (added !== undefined) add(sieve, added)
  return next
}
