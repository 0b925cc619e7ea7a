/** Prints one measured goal, and gives back whether it was met. */
export function check(met: boolean, figures: string): boolean {
  console.log(`  ${met ? "ok    " : "MISSED"} ${figures}`)
  return met
}
