import { broken, type Mutation } from "./mutation.ts"

export const panelMutations: ReadonlyArray<Mutation> = [
  broken(
    "Task: a repeat changes a reported end",
    "lifecycle/tasks.ts",
    'if (end?.cause === "reported") return task',
    "",
  ),
  broken("Task: a kill counts as a failure", "lifecycle/tasks.ts", 'wasStopped ? "interrupted" : status', "status"),
  broken("Task: it outlives its connection", "projection/apply.ts", " || hasOpenTasks(node.thread) ? link", " ? link"),
  broken(
    "Task: a Stop of its tree does not wait",
    "projection/stop-tasks.ts",
    "waited.length === 0 || ms <= 0",
    "true",
  ),
  broken("Root: a wait for a person is work", "projection/roots.ts", 'return "needs_input"', 'return "working"'),
  broken("Root: an open task is idle", "projection/roots.ts", "states.monitoring + counts.tasks", "states.monitoring"),
  broken("Root: an old share stays in the sums", "projection/roots.ts", "this.#add(node, before, -1)", "void 0"),
  broken("Guard: a wait is a silence", "projection/guard.ts", "waitingOn(thread) !== null ||", ""),
  broken(
    "Guard: a child at its cap has passed it",
    "projection/guard.ts",
    "spent <= tokensPerChild",
    "spent < tokensPerChild",
  ),
  broken(
    "Guard: a root that works again is left alone",
    "projection/guard.ts",
    "sums.counts.runs > watch.runsAtStop",
    "false",
  ),
  broken(
    "Input: a tree settles before the new run",
    "projection/input.ts",
    "step(state, link, node, signal,",
    "void (signal,",
  ),
  broken("Transcript: a hole goes unnoticed", "transcripts/read.ts", "if (hasHole) return", "if (false) return"),
  broken("Transcript: a short file is whole", "transcripts/read.ts", "spoken < spokenCountOf(thread)", "false"),
  broken(
    "Transcript: any child's cursor will do",
    "transcripts/pages.ts",
    "if (childHash !== hashOf(id))",
    "if (childHash === undefined)",
  ),
  broken(
    "Transcript: a changed order goes unnoticed",
    "transcripts/pages.ts",
    'return [start, "reordered"]',
    "return [start, gap]",
  ),
]
