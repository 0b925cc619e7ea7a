import type { Subagent } from "@agent-rollcall/core"
import type { ComponentChildren } from "preact"
import { detailOf, formatCost, formatDuration, formatSpent, labelOf, UNSEEN } from "../../display.ts"
import type { OutlineEntry, OutlineRoot } from "../outline.ts"
import type { Row } from "../rows.ts"
import { costOf, durationOf, rootDateOf, rootTitleOf, statusOf, titleOf, usageOf } from "../standing.ts"
import { counted, lineOf, StatusMark } from "./parts.tsx"

/** Deeper rows are indented no further, and show their depth as a number. */
const DEEPEST_INDENT = 7

const Twisty = ({ isExpanded }: Pick<Row, "isExpanded">) => (
  <span class={isExpanded === null ? "leaf" : `twisty${isExpanded ? " expanded" : ""}`} aria-hidden="true" />
)

/** Its status, time, tokens and cost. */
export function Figures({ entry, now }: { entry: OutlineEntry; now: number | null }) {
  const { standing, text, inferred } = statusOf(entry)
  const duration = durationOf(entry, now)
  return (
    <>
      {" "}
      <span class={`status ${text === "idle" ? "note" : standing}${inferred ? " inferred" : ""}`}>
        {inferred ? `${text}*` : text}
        {inferred && <span class="spoken"> inferred</span>}
      </span>{" "}
      <span class="figure time">{duration !== null && formatDuration(duration)}</span>{" "}
      <span class="figure tokens">
        {formatSpent(usageOf(entry))}
        <span class="spoken"> tokens</span>
      </span>{" "}
      <span class="figure cost">{formatCost(costOf(entry))}</span>{" "}
    </>
  )
}

function sizeOf({ subagents: { length }, record }: OutlineRoot): string | null {
  // A filtered page has only some of them.
  const count = Math.max(length, record?.subagentCount ?? 0)
  if (record?.mayHaveUnseenChildren) return count === 0 ? "subagents not known" : `≥${counted(count, "subagent")}`
  return count === 0 ? null : counted(count, "subagent")
}

/** Of a long path, the end tells the most. */
function shortFolderOf(cwd: string): string {
  const parts = cwd.split(/(?=[\\/].)/)
  return cwd.length > 32 && parts.length > 2 ? `…${parts.slice(-2).join("")}` : cwd
}

interface LabelProps {
  readonly row: Pick<Row, "entry" | "match" | "isExpanded">
  /** Its flags. */
  readonly children: ComponentChildren
}

export function RootLabel({ row: { entry, isExpanded }, children }: LabelProps) {
  const { root } = entry
  const { cwd, title, mayHaveUnseenChildren } = root.record ?? {}
  const [date, size] = [rootDateOf(root), sizeOf(root)]
  return (
    <>
      <span class="label">
        <Twisty isExpanded={isExpanded} />
        <bdi class={labelOf(title) ? "title" : "title id"} title={lineOf(rootTitleOf(root))}>
          {lineOf(rootTitleOf(root))}
        </bdi>
        {children}
      </span>{" "}
      <span class="about">
        <span>{lineOf(root.provider)}</span>{" "}
        {cwd && (
          <span class="folder" title={lineOf(cwd)}>
            <bdi>{lineOf(shortFolderOf(cwd))}</bdi>
          </span>
        )}{" "}
        {date && <span>{date}</span>} {size && <span title={mayHaveUnseenChildren && UNSEEN}>{size}</span>}
      </span>
    </>
  )
}

export function ChildLabel({
  row,
  subagent,
  rank,
  children,
}: LabelProps & { subagent: Subagent; rank: number | null }) {
  const { entry, match, isExpanded } = row
  const depth = rank === null ? entry.level - 1 : 0
  const { standing } = statusOf(entry)
  const gist = match?.failure?.error ?? (standing === "gone" ? "its host is gone" : detailOf(subagent))
  return (
    <span class="label" style={{ "--depth": String(Math.min(depth, DEEPEST_INDENT)) }}>
      {rank === null ? (
        <Twisty isExpanded={isExpanded} />
      ) : (
        <span class="rank" aria-hidden="true">
          {rank}
        </span>
      )}
      {depth > DEEPEST_INDENT && (
        <span class="depth" title="Depth" aria-hidden="true">
          {depth}
        </span>
      )}
      <StatusMark status={standing} />
      <bdi class="name">{lineOf(titleOf(entry))}</bdi>
      {children} <bdi class="gist">{lineOf(gist)}</bdi>
    </span>
  )
}

/** Where a child of the ranking is in the tree. Bars would mislead there, since each root has its own axis. */
export function Lineage({ entry: { root, parent }, rootTag }: { entry: OutlineEntry; rootTag: string | undefined }) {
  const names = [rootTitleOf(root), ...(parent?.subagent ? [titleOf(parent)] : [])].map(lineOf)
  return (
    <span class="lane lineage" title={names.join(" › ")}>
      <span class="spoken">under </span>
      {rootTag !== undefined && (
        <>
          <bdi>{lineOf(rootTag)}</bdi>
          {" · "}
        </>
      )}
      <bdi>{names[0]}</bdi>
      {names[1] !== undefined && (
        <>
          {(parent?.level ?? 0) > 2 ? " › … › " : " › "}
          <bdi>{names[1]}</bdi>
        </>
      )}
    </span>
  )
}
