// Takes the secrets, the folders of this machine and, if asked, the prose out of a saved page, as a recorder does.

import {
  blank,
  BLANKED,
  frameMasker,
  isIdField,
  isToken,
  learnFrom,
  rewrite,
  Secrets,
} from "@agent-rollcall/node/internal/masking"
import { homedir } from "node:os"
import type { KeptEvent } from "../protocol.ts"
import { patternOf } from "../words.ts"
import type { PageData } from "./selection.ts"

interface Masking {
  readonly mask?: boolean | undefined
  readonly secrets?: ReadonlyArray<string> | undefined
  readonly blankProse?: boolean | undefined
}

/** These hold Rollcall's own words, which the page has to read. */
const OWN_WORDS = new Set(
  `provider origin status state kind cause stoppedBy waitingOn reason incompleteReason truncated willWake cap action`.split(
    " ",
  ),
)
const NAMES = new Set(["name", "nickname", "role", "model", "effort", "unpricedModels"])

/** Of a session that was saved on another machine, or by another user. */
const HOME_IN_PATH = /^(?:\/home\/|\/Users\/|[a-z]:\\Users\\)[^\\/]+/i
const DEEPEST = 100

const lastNameOf = (path: string): string => path.split(/[\\/]/).findLast((name) => name !== "") ?? path

/** Its last name is the user's. */
const isHome = (path: string): boolean => [homedir(), HOME_IN_PATH.exec(path)?.[0]].includes(path.replace(/[\\/]$/, ""))

const isDeeperThan = (depth: number, value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((each) => isDeeperThan(depth - 1, each)))

/** The walks that mask are recursive. */
const shallow = (item: KeptEvent["item"]): KeptEvent["item"] =>
  item.kind === "tool_call" && isDeeperThan(DEEPEST, item.input) ? { ...item, input: JSON.stringify(item.input) } : item

function blankRecord(record: unknown): unknown {
  const isKept = (text: string, field: string) =>
    text === "" || isIdField(field) || OWN_WORDS.has(field) || (NAMES.has(field) && isToken(text))
  return rewrite(record, { text: (text, field) => (isKept(text, field) ? text : BLANKED) })
}

/** Leaves of each of these paths only its last name. One of a single name, such as /tmp, tells no more than that. */
function shortener(paths: ReadonlyArray<string>): (value: unknown) => unknown {
  const long = paths.filter((path) => /[\\/].+[\\/]./.test(path)).sort((a, b) => b.length - a.length)
  if (long.length === 0) return (value) => value
  const pattern = new RegExp(`(?:${long.map((path) => patternOf(path).source).join("|")})(?![\\w-])`, "g")
  const shorten = (text: string) => text.replace(pattern, (path) => `…/${lastNameOf(path)}`)
  return (value) => rewrite(value, { name: shorten, text: (text, field) => (isIdField(field) ? text : shorten(text)) })
}

/** It learns from the whole tree, since a secret that is named in one place may stand bare in an earlier one. */
function maskerOf({ children, roots, tasks }: PageData, given: ReadonlyArray<string>): (value: unknown) => unknown {
  const secrets = new Secrets()
  const records = [...roots, ...children.map(({ subagent }) => subagent)]
  const files = [...tasks, ...children.map(({ subagent }) => subagent)].map(({ outputFile }) => outputFile)
  const paths = [...new Set([...records.map(({ cwd }) => cwd), ...files])].filter((path) => path !== null)
  for (const secret of given) secrets.add(secret)
  secrets.addEnvironment(process.env)
  for (const home of new Set([homedir(), ...paths.map((path) => HOME_IN_PATH.exec(path)?.[0])])) secrets.addHome(home)
  for (const { subagent, items } of children) {
    secrets.noteId(subagent.id)
    for (const { item } of items) learnFrom(secrets, shallow(item))
  }
  // Any text may have been cut to a limit, in the middle of a secret.
  const mask = frameMasker(secrets, { see: () => undefined }, () => true)
  const shorten = shortener(paths.filter((path) => !isHome(path)))
  return (value) => mask(shorten(value))
}

/** `all` is the tree before any filter. */
export function cleaned(shown: PageData, all: PageData, options: Masking) {
  const { mask = true, secrets = [], blankProse = false } = options
  const hide = mask ? maskerOf(all, secrets) : (value: unknown) => value
  // Only strings change, so the shape stays.
  const clean = <A>(value: A, blanked = blankRecord): A => hide(blankProse ? blanked(value) : value) as A
  const cleanItem = (item: KeptEvent["item"]) => clean(shallow(item), (value) => blank(value, []))

  function withFolderName<A extends { readonly cwd: string | null }>(record: A): A {
    const { cwd } = record
    return clean({ ...record, cwd: blankProse || cwd === null ? null : isHome(cwd) ? "~" : lastNameOf(cwd) })
  }

  const data: PageData = {
    children: shown.children.map((child) => ({
      ...child,
      subagent: withFolderName(child.subagent),
      runs: clean(child.runs),
      items: child.items.map(({ item, ...event }) => ({ ...clean(event), item: cleanItem(item) })),
    })),
    roots: shown.roots.map(withFolderName),
    tasks: shown.tasks.map((task) => clean(task)),
    trips: shown.trips.map((trip) => clean(trip)),
  }
  return { data, maskText: (text: string) => String(hide(text)) }
}
