import type { SavedSession } from "@agent-rollcall/node"
import { safeLine } from "@agent-rollcall/feed/internal/display"
import { subagentCount } from "../phrases.ts"
import type { Style } from "../terminal/style.ts"
import { fit } from "../terminal/width.ts"

function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000)
  return shifted.toISOString().slice(0, 16).replace("T", " ")
}

export function* renderSessions(sessions: ReadonlyArray<SavedSession>, style: Style): Generator<string> {
  for (const { updatedAt, provider, subagents, title, cwd, path } of sessions) {
    yield fit(
      [
        [`${localTime(updatedAt)}  `],
        [safeLine(provider), "bold"],
        [`  ${subagentCount(subagents)}  `],
        [cwd === null ? "" : `${safeLine(cwd)}  `, "cyan"],
        [safeLine(title ?? "")],
      ],
      style,
    )
    // Never cut, since it is there to be copied.
    yield `  ${style.paint("dim", safeLine(path))}`
  }
}
