import type { RefObject } from "preact"
import { type Column, COLUMNS, type Sort, sortAfter } from "../order.ts"

const TITLES = {
  name: "Subagent",
  status: "Status",
  time: "Time",
  tokens: "Tokens",
  cost: "Cost",
} satisfies Record<Column, string>

interface ColumnsProps {
  readonly sort: Sort | null
  readonly isRanking: boolean
  readonly width: number
  readonly lane: RefObject<HTMLSpanElement | null>
  readonly onSort: (sort: Sort | null) => void
}

/** The headings of the columns, which sort them. */
export const Columns = ({ sort, isRanking, width, lane, onSort }: ColumnsProps) => (
  <div class="row columns" style={{ width: `${width}px` }} role="group" aria-label="Sort">
    {COLUMNS.map((column) => {
      const direction = sort?.column !== column ? null : sort.isDescending ? "descending" : "ascending"
      return (
        <button
          class={`by-${column} ${direction ?? ""}`}
          aria-label={`Sort by ${TITLES[column].toLowerCase()}${direction ? `, ${direction}` : ""}`}
          aria-pressed={direction !== null}
          onClick={() => onSort(sortAfter(sort, column))}
        >
          {TITLES[column]}
        </button>
      )
    })}
    <span ref={lane} class="lane" aria-hidden="true">
      {isRanking ? "Root and parent" : "Timeline"}
    </span>
  </div>
)
