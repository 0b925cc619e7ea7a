import type { Status } from "@agent-rollcall/core"
import type { ComponentChildren } from "preact"
import { useMemo, useState } from "preact/hooks"
import { safeLine, safeLines, STATUSES } from "../../display.ts"
import type { Standing } from "../standing.ts"

const LINE_LENGTH = 200
const BLOCK_LENGTH = 2000

export const lineOf = (text: string) => safeLine(text.slice(0, LINE_LENGTH)) + (text.length > LINE_LENGTH ? "…" : "")

export const counted = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`

export function toggled<A>(set: ReadonlySet<A>, member: A): ReadonlySet<A> {
  const next = new Set(set)
  if (!next.delete(member)) next.add(member)
  return next
}

export const StatusMark = ({ status }: { status: Standing }) => (
  <span class={`mark ${status}`} aria-hidden="true">
    {status === "gone" ? "◌" : STATUSES[status].symbol}
  </span>
)

export const Badge = ({ status, inferred }: { status: Status; inferred: boolean }) => (
  <span class={`badge ${status}${inferred ? " inferred" : ""}`}>
    <StatusMark status={status} /> {status}
    {inferred && ", inferred"}
  </span>
)

/** A provider's text, with a long one folded. */
export function LongText({ text, kind = "" }: { text: string; kind?: string }) {
  const [isWhole, setWhole] = useState(false)
  const shown = useMemo(() => safeLines(isWhole ? text : text.slice(0, BLOCK_LENGTH)).join("\n"), [text, isWhole])
  return (
    <div class={`block ${kind}`}>
      <pre>{shown}</pre>
      {text.length > BLOCK_LENGTH && (
        <button class="link" onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : `Show all ${counted(text.length, "character")}`}
        </button>
      )}
    </div>
  )
}

export const Section = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <section>
    <h3>{title}</h3>
    {children}
  </section>
)

/** Those with no value are left out. */
export const Facts = ({ facts }: { facts: Record<string, string | null> }) => (
  <dl>
    {Object.entries(facts).map(
      ([name, value]) =>
        value !== null && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{lineOf(value)}</dd>
          </div>
        ),
    )}
  </dl>
)
