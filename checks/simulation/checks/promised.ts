/** The default times that the manual states, written out so that a change to Rollcall's own is noticed. */
export const PROMISED = { graceMs: 2000, stopOneMs: 3000, stopAllMs: 10_000 }
