import { isOpen, type Item, type Subagent } from "@agent-rollcall/core"
import { useEffect, useMemo, useState } from "preact/hooks"
import type { ChildItems, FeedClient, FeedStatus } from "../../client/api.ts"
import { WAITS } from "../../display.ts"
import { messageOf } from "./hooks.ts"
import { counted, lineOf, LongText, Section } from "./parts.tsx"

const ITEMS_REFRESH_MS = 1000
/** A held arrow key asks for nothing about the rows that it passes. */
const ITEMS_DELAY_MS = 60

/** What a child said and did. It is read again while the child works, and when `version` changes. */
function useItems(client: FeedClient, id: string, isWorking: boolean, version: unknown) {
  const [state, setState] = useState<{ readonly kept?: ChildItems; readonly error?: string }>({})
  useEffect(() => {
    let isWanted = true
    const read = async () => {
      const next = await client.items(id).then(
        (kept) => ({ kept }),
        (error) => ({ error: messageOf(error) }),
      )
      if (!isWanted) return
      setState(({ kept }) => ({ kept, ...next }))
      if (isWorking) timer = setTimeout(read, ITEMS_REFRESH_MS)
    }
    let timer = setTimeout(read, ITEMS_DELAY_MS)
    return () => {
      isWanted = false
      clearTimeout(timer)
    }
  }, [client, id, isWorking, version])
  return state
}

function describe(item: Item): { readonly title: string; readonly text: string; readonly kind: string } {
  switch (item.kind) {
    case "text":
      return { title: item.role === "user" ? "Was told" : "Said", text: item.text, kind: "" }
    case "tool_call": {
      const text = typeof item.input === "string" ? item.input : JSON.stringify(item.input ?? null, null, 2)
      return { title: `Called ${lineOf(item.name)}`, text, kind: "code" }
    }
    case "tool_result":
      return item.isError
        ? { title: "The tool failed", text: item.output, kind: "code error" }
        : { title: "The tool returned", text: item.output, kind: "code" }
    case "request":
      return { title: `Asked: ${WAITS[item.reason]}`, text: item.summary ?? "", kind: "code" }
  }
}

export function Items({ client, subagent, status }: { client: FeedClient; subagent: Subagent; status: FeedStatus }) {
  const isWorking = isOpen(subagent.status) && status === "live"
  // The last words of an ended child can come after its end, with a new record.
  const { kept, error } = useItems(client, subagent.id, isWorking, isWorking || (status === "live" && subagent))
  const list = useMemo(
    () =>
      kept?.items.map(({ item, run }, index) => {
        const { title, text, kind } = describe(item)
        return (
          <li key={kept.dropped + index}>
            <p class="note">
              {title}
              {subagent.run > 1 && ` · run ${run}`}
            </p>
            {text !== "" && <LongText text={text} kind={kind} />}
          </li>
        )
      }),
    [kept, subagent.run],
  )
  return (
    <Section title="What it said and did">
      {error !== undefined && <p class="note">This could not be read: {lineOf(error)}</p>}
      {kept === undefined && error === undefined && <p class="note">Loading…</p>}
      {kept?.items.length === 0 && kept.dropped === 0 && (
        <p class="note">Nothing was seen here. A store does not keep this.</p>
      )}
      {kept && kept.dropped > 0 && <p class="note">Not kept: {counted(kept.dropped, "earlier item")}.</p>}
      <ol class="items">{list}</ol>
    </Section>
  )
}
