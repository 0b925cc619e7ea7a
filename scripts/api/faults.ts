import type { Node } from "ts-morph"
import { baseOf, type Export, namedBy, type Subpath } from "./surface.ts"

const flatten = (exports: ReadonlyArray<Export>, prefix: string): Array<Export> =>
  exports.flatMap((each) => [
    { ...each, name: prefix + each.name },
    ...flatten(each.members ?? [], `${prefix}${each.name}.`),
  ])

/** Each export that has no doc comment, or that names a type which a program cannot import. */
export function faultsOf(surface: ReadonlyArray<Subpath>, folder: string): Array<string> {
  const all = surface.flatMap(({ specifier, exports }) => flatten(exports ?? [], `${specifier}: `))
  const partsOf = ({ declarations, members }: Export): Array<Node> =>
    members ? [] : declarations.flatMap((declaration) => [declaration, baseOf(declaration) ?? []].flat())
  const exported = new Set(all.flatMap(partsOf))
  return all.flatMap((each) => {
    const hidden = partsOf(each)
      .flatMap((part) => namedBy(part, folder))
      .filter(([, declaration]) => !exported.has(declaration))
      .map(([name]) => `${each.name} names ${name}, which no subpath exports.`)
    return [...(each.isDocumented ? [] : [`${each.name} has no doc comment.`]), ...new Set(hidden)]
  })
}
