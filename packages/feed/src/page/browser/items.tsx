import { isOpen, type Item, type Subagent } from "@agent-rollcall/core"
import { useMemo } from "preact/hooks"
import type { FeedClient, FeedStatus } from "../../client/api.ts"
import { WAITS } from "../../display.ts"
import { useItems } from "./hooks.ts"
import { counted, lineOf, LongText, Section } from "./parts.tsx"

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
