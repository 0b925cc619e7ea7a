import type { Manifest } from "../checkout.ts"
import { SCHEMA_EXPORT } from "./json-schema.ts"
import { type Library, outputOf } from "./workspaces.ts"

const editsFor = (
  field: string,
  actual: Readonly<Record<string, string>>,
  wanted: ReadonlyArray<readonly [string, string]>,
): Array<string> => [
  ...wanted.filter(([key, value]) => actual[key] !== value).map(([key, value]) => `${field}: set "${key}": "${value}"`),
  ...Object.keys(actual)
    .filter((key) => !wanted.some(([wantedKey]) => wantedKey === key))
    .map((key) => `${field}: remove "${key}", which no library workspace lists`),
]

/** The edits that would bring the root package.json into step with the workspaces that it publishes. */
export const facadeEdits = (root: Manifest, library: Library): Array<string> => {
  const subpaths = library.entries.flatMap(({ subpath, module }) =>
    subpath === null ? [] : [[subpath, `./dist/${outputOf(module)}.js`] as const],
  )
  return [
    ...editsFor("exports", root.exports ?? {}, [...subpaths, SCHEMA_EXPORT, ["./package.json", "./package.json"]]),
    ...new Set(editsFor("dependencies", root.dependencies ?? {}, library.dependencies)),
    ...editsFor("peerDependencies", root.peerDependencies ?? {}, library.peers),
  ]
}
