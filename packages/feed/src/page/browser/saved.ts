// A client over the data in a saved page.

import type { TranscriptPage } from "@agent-rollcall/core"
import type { PanelClient, PanelState } from "../../client/api.ts"
import { withNewFields } from "../../client/copy.ts"
import type { RecordedChild, RecordedOverview } from "../../protocol.ts"
import { Findings, isUnsearchable } from "../../words.ts"

function pageOf(child: RecordedChild | undefined): TranscriptPage {
  const items = child?.items.flatMap(({ item, run }) => (item.kind === "request" ? [] : { ...item, run })) ?? []
  const incompleteReason = child ? child.gap : "not_kept"
  return { items, next: null, complete: incompleteReason === null, incompleteReason }
}

export function savedClient(children: ReadonlyArray<RecordedChild>, overview: RecordedOverview): PanelClient {
  const byId = new Map(children.map((child) => [child.subagent.id, child]))
  const state: PanelState = {
    status: "closed",
    seq: 0,
    subagents: children.map(({ subagent }) => withNewFields(subagent)),
    canStop: false,
    canSend: false,
    hasTranscripts: true,
    hasEnded: false,
    roots: overview.roots,
    tasks: overview.tasks,
    trips: overview.trips,
    hostless: [],
  }
  const refuse = () => Promise.reject(new Error("A saved page has no server."))
  return {
    subscribe: () => () => {},
    getState: () => state,
    runs: (id) => byId.get(id)?.runs ?? [],
    async items(id) {
      const { items = [], dropped = 0 } = byId.get(id) ?? {}
      return {
        items: items.flatMap(({ item, ...event }) =>
          item.kind === "plan" || item.kind === "reasoning" ? [] : { ...event, item },
        ),
        dropped,
      }
    },
    stop: refuse,
    send: refuse,
    transcript: async (id) => pageOf(byId.get(id)),
    watch(id, listener) {
      listener({ ...pageOf(byId.get(id)), drafts: [], isCurrent: true, error: null })
      return () => {}
    },
    async search(text) {
      const findings = new Findings(text)
      for (const { subagent, items } of children) for (const { item } of items) findings.read(subagent.id, item)
      return findings.result(
        children.every(({ subagent, gap }) => findings.hasAll(subagent.id) || !isUnsearchable(gap)),
      )
    },
    close: () => {},
  }
}
