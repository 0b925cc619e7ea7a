// The ways in which one model is spelled. None of them drops a version or a variant, which would make it another model.

import type { MatchLogic, ModelInfo } from "@pydantic/genai-prices"

/** As in `claude-sonnet-4-5[1m]`. */
const OPTION = /\[[^[\]]*\]$/
const DATE = /[-@]20\d\d-?\d\d-?\d\d$/
/** As in Bedrock's `us.anthropic.claude-opus-4-6-v1` and `amazon.nova-pro-v1:0`. */
const REVISION = /(?<=claude-.+)-v\d(?=$|-\d{8}$)|-v\d:\d$/
const STAGE = /-(?:latest|preview(?:-\d\d-(?:\d\d|20\d\d))?)$/

export interface Spelling {
  /** Who serves it, if the name says so. */
  readonly host: string | undefined
  readonly name: string
}

/** The most exact comes first: `a/b/m` is `b/m` at `a`, then `m` at `b`, then `m`. */
export function spellingsOf(model: string): Array<Spelling> {
  const parts = model.replace(OPTION, "").split("/")
  return parts.flatMap((host, index) => [
    { host: undefined, name: parts.slice(index).join("/") },
    ...(index + 1 < parts.length ? [{ host, name: parts.slice(index + 1).join("/") }] : []),
  ])
}

/** The names under which an app may have priced this model, the most exact first. */
export function aliasesOf(model: string): Array<string> {
  const names = spellingsOf(model).flatMap(({ name }) => [name, name.replace(DATE, "")])
  return [...new Set([model, ...names])]
}

const stemOf = (name: string): string =>
  name.toLowerCase().replace(REVISION, "").replace(DATE, "").replace(STAGE, "").replaceAll(".", "-")

function spellsOut(match: MatchLogic, name: string): boolean {
  if ("or" in match) return match.or.some((each) => spellsOut(each, name))
  if ("and" in match) return match.and.some((each) => spellsOut(each, name))
  if ("regex" in match) return /^\^.*\$$/.test(match.regex) && new RegExp(match.regex).test(name)
  return Object.values(match).some((text) => stemOf(text) === stemOf(name))
}

/** The list also matches by how a name begins, and so would take a `claude-opus-4-10` for `claude-opus-4-1`. */
export const isNameOf = ({ id, match }: Pick<ModelInfo, "id" | "match">, name: string): boolean =>
  stemOf(id) === stemOf(name) || spellsOut(match, name)
