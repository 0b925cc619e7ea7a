import { readFileSync } from "node:fs"
import { join } from "node:path"
import { marked, type Token, type Tokens } from "marked"
import { ROOT } from "../../scripts/checkout.ts"

/** Every token of a page, nested ones too, in the page's order. `page` is a path from the checkout's root. */
function tokensOf(page: string): Array<Token> {
  const all: Array<Token> = []
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => void all.push(token))
  return all
}

export const linksOf = (page: string): Array<string> =>
  tokensOf(page).flatMap((token) => (token.type === "link" || token.type === "image" ? [token.href] : []))

export const headingsOf = (page: string): Array<Tokens.Heading> =>
  tokensOf(page).filter((token): token is Tokens.Heading => token.type === "heading")

/** The anchors that GitHub gives the page's headings. */
export function anchorsOf(page: string): Array<string> {
  const slugs = headingsOf(page).map(({ text }) =>
    text
      .toLowerCase()
      .replace(/\]\([^)]*\)|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  )
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length
    return earlier === 0 ? slug : `${slug}-${earlier}`
  })
}

export interface Table {
  /** The nearest heading above it. */
  readonly heading: string
  readonly columns: ReadonlyArray<string>
  readonly rows: ReadonlyArray<ReadonlyArray<string>>
}

export function tablesOf(page: string): Array<Table> {
  const textsOf = (cells: ReadonlyArray<Tokens.TableCell>) => cells.map(({ text }) => text)
  let heading = ""
  return tokensOf(page).flatMap((token) => {
    if (token.type === "heading") heading = token.text
    return token.type === "table" ? [{ heading, columns: textsOf(token.header), rows: token.rows.map(textsOf) }] : []
  })
}
