/** True under `npm run test:long`, where sweeps run at full length and the tests that wait out a long timer run too. */
export const isLong = process.env["ROLLCALL_LONG"] === "true"

/** All the cases in a long run, and else one in `step`. */
export const sampleOf = <A>(cases: ReadonlyArray<A>, step: number): ReadonlyArray<A> =>
  cases.filter((_, index) => isLong || index % step === 0)
