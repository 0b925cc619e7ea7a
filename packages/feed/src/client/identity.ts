// What has not changed keeps its identity, so that a view can tell by `===`.

export const reuse = <A>(known: A | undefined, given: A): A =>
  known !== undefined && JSON.stringify(known) === JSON.stringify(given) ? known : given

export const reuseList = <A>(known: ReadonlyArray<A> | null, given: ReadonlyArray<A>): ReadonlyArray<A> =>
  known === given || (known?.length === given.length && given.every((each, n) => each === known[n])) ? known : given

export function hasSameFields<A extends object>(known: A, given: A): boolean {
  for (const name in given) if (known[name] !== given[name]) return false
  return true
}
