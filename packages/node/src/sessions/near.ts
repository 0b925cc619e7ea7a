// Where the relatives of some files may lie.

import { isAbsolute, relative, resolve } from "node:path"
import type { ThreadFile } from "./family.ts"
import type { Walk } from "./walk.ts"

export const filesIn = (folders: Iterable<string>, walk: Walk) =>
  [...folders].flatMap((folder) => [...walk.under(folder)])

export function filesNear(threads: ReadonlyArray<ThreadFile>, walk: Walk): Array<string> {
  const taken = new Set<string>()
  const folders = new Set<string>()
  const namesAmong = new Map<string, Set<string>>()
  for (const { path, thread, saved } of threads) {
    // A relative path may not show the home that it is in.
    const whole = resolve(path)
    taken.add(whole)
    for (const folder of saved.familyFolders(whole, thread)) folders.add(folder)
    const far = saved.elsewhere?.(whole, thread)
    if (far) namesAmong.set(far.among, (namesAmong.get(far.among) ?? new Set<string>()).add(far.name))
  }
  const asGiven = (folder: string) => (isAbsolute(threads[0]?.path ?? "") ? folder : relative("", folder) || ".")
  const beside = filesIn([...folders].map(asGiven), walk)
  const apart = [...namesAmong].flatMap(([among, names]) => [...walk.named(asGiven(among), names)])
  return [...beside, ...apart].filter((path) => !taken.has(resolve(path)))
}
