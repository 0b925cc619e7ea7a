import { type Node, ts } from "ts-morph"
import { baseOf, type Export, statementOf, type Subpath } from "./surface.ts"

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed })

/** Without comments and file paths, so that the listing changes only when the API does. */
const print = (node: Node): string =>
  printer
    .printNode(ts.EmitHint.Unspecified, statementOf(node).compilerNode, node.getSourceFile().compilerNode)
    .replace(/^(export )?(declare )?/, "")
    .replaceAll(/import\("\.[^"]*"\)\./g, "")

function printExport({ name, declarations, members }: Export): string {
  if (members)
    return `namespace ${name} {\n${members
      .map(printExport)
      .join("\n\n")
      .replace(/^(?=.)/gm, "    ")}\n}`
  const text = declarations.flatMap((each) => [baseOf(each) ?? [], each].flat().map(print)).join("\n")
  const isRenamed = declarations.some((each) => each.getSymbol()?.getName() !== name)
  return isRenamed ? `// as ${name}\n${text}` : text
}

/** The text of each file of the listing, by its name: `agent-rollcall.codex.effect.txt`. */
export const listingOf = (surface: ReadonlyArray<Subpath>): Map<string, string> =>
  new Map(
    surface.map(({ specifier, exports }) => {
      const parts = exports?.map(printExport) ?? ["// A data file."]
      const heading = `// ${specifier}\n// Made by \`npm run api\`.`
      return [`${specifier.replaceAll("/", ".")}.txt`, `${[heading, ...parts].join("\n\n")}\n`]
    }),
  )
