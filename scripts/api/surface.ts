// What a built package shows to a program: its exports, and the declarations that they reach.

import { join, relative } from "node:path"
import { type ExportedDeclarations, Node, Project, type SourceFile, SyntaxKind, ts } from "ts-morph"
import { exportedFiles, readManifest } from "../checkout.ts"

export interface Export {
  readonly name: string
  /** Several for overloads, and for a type and a value of one name. For a namespace, its file. */
  readonly declarations: ReadonlyArray<ExportedDeclarations>
  readonly isDocumented: boolean
  /** The exports of a namespace. */
  readonly members?: ReadonlyArray<Export>
}

export interface Subpath {
  /** As a program imports it: `agent-rollcall/codex`. */
  readonly specifier: string
  /** Null for a data file. */
  readonly exports: ReadonlyArray<Export> | null
}

/** The whole statement, which for a variable is more than its declaration. */
export const statementOf = (node: Node): Node =>
  Node.isVariableDeclaration(node) ? node.getVariableStatementOrThrow() : node

const hasDocComment = (node: Node): boolean =>
  node.getLeadingCommentRanges().some((comment) => /^\/\*\*[\s*]*[^\s*/]/.test(comment.getText()))

function exportsOf(file: SourceFile): Array<Export> {
  const byName = [...file.getExportedDeclarations()].toSorted(([a], [b]) => a.localeCompare(b, "en"))
  return byName.map(([name, declarations]) => {
    const namespace = declarations.find(Node.isSourceFile)
    const places = namespace
      ? file.getExportDeclarations().filter((each) => each.getNamespaceExport()?.getName() === name)
      : declarations.map(statementOf)
    return { name, declarations, isDocumented: places.some(hasDocComment), members: namespace && exportsOf(namespace) }
  })
}

/** By specifier, the declarations of each subpath of the package in `folder`. A data file has none. */
function declarationFilesOf(folder: string): Array<readonly [specifier: string, path: string | null]> {
  const manifest = readManifest(folder)
  return exportedFiles(manifest).map(([key, file]) => [
    manifest.name + key.slice(1),
    file.endsWith(".js") ? join(folder, file.replace(/js$/, "d.ts")) : null,
  ])
}

/** Each subpath of the `exports` of the package in `folder`. It may export again what those in `peers` do. */
export function readSurface(folder: string, peers: ReadonlyArray<string> = []): Array<Subpath> {
  const paths = Object.fromEntries(
    peers.flatMap(declarationFilesOf).flatMap(([specifier, path]) => (path === null ? [] : [[specifier, [path]]])),
  )
  // Only names are resolved, and only our own, so the standard library is not needed.
  const compilerOptions = { module: ts.ModuleKind.NodeNext, noLib: true, types: [], paths }
  const project = new Project({ compilerOptions, skipLoadingLibFiles: true })
  return declarationFilesOf(folder)
    .map(([specifier, path]) => ({ specifier, file: path === null ? null : project.addSourceFileAtPath(path) }))
    .map(({ specifier, file }) => ({ specifier, exports: file && exportsOf(file) }))
    .toSorted((a, b) => a.specifier.localeCompare(b.specifier, "en"))
}

/** The top-level declarations of the package in `folder` that a declaration names, by their names. */
export function namedBy(declaration: Node, folder: string): Array<readonly [name: string, declaration: Node]> {
  const isOwn = (node: Node): boolean =>
    !/^\.\.|node_modules/.test(relative(folder, node.getSourceFile().getFilePath()))
  const isTopLevel = (node: Node): boolean => Node.isSourceFile(statementOf(node).getParent())
  return declaration.getDescendantsOfKind(SyntaxKind.Identifier).flatMap((identifier) => {
    const symbol = identifier.getSymbol()
    const targets = (symbol?.getAliasedSymbol() ?? symbol)?.getDeclarations() ?? []
    return targets
      .filter((node) => isOwn(node) && isTopLevel(node))
      .map((node) => [identifier.getText(), node] as const)
  })
}

/** The constant that the compiler makes of an expression after `extends`, as for a Tag. It is part of its class. */
export function baseOf(declaration: Node): Node | undefined {
  if (!Node.isClassDeclaration(declaration)) return undefined
  return declaration.getSourceFile().getVariableDeclaration(`${declaration.getName()}_base`)
}
