// The command's one table of providers. Even the help reads it, so an entry imports its code only when that is needed.

import type { Adapter, Rollcall } from "@agent-rollcall/core"
import type { WorkContext } from "@agent-rollcall/delegation"
import type { AgentClient, ClientOptions, ProcessOptions, ThreadOptions } from "@agent-rollcall/node"

type ThreadArgs = ThreadOptions & { readonly args?: ReadonlyArray<string> }

/** `handedOn` are the variables that every process under it must have. */
type Spawn = (
  rollcall: Rollcall,
  options: ClientOptions & ProcessOptions,
  handedOn?: Readonly<Record<string, string>>,
) => Promise<AgentClient<ThreadArgs>>

/** How `run` and `mcp` start a provider. */
export interface Agent {
  readonly client: () => Promise<Spawn>
  /** For `mcp`, if the client's environment does not reach every process under it. */
  readonly clientForMcp?: () => Promise<Spawn>
  /** Whether it says what a thread has cost. */
  readonly reportsUsd: boolean
  /** It may keep its subagents' tokens to itself, so that no cap can count them. */
  readonly mayHideSpend?: boolean
  /** It has no binary of its own, so a command must be given. */
  readonly needsCommand?: boolean
  readonly threadOptions?: (context: WorkContext) => ThreadArgs
  /** The variable in which it gives its session's id to what it starts. Of several that are set, the last entry's counts. */
  readonly sessionVariable?: string
  /** The other variables with which a child would take itself for a part of that session. */
  readonly callerVariables?: ReadonlyArray<string>
}

interface Provider {
  /** It also knows the provider's saved sessions. Not from the package's index, which would load the client too. An ACP agent needs none. */
  readonly adapter?: () => Promise<Adapter>
  /** Without it, the provider is only read. */
  readonly agent?: Agent
}

/** The user's own arguments go between the first and the last of these. */
function overAcp(name: string, first: ReadonlyArray<string>, last: ReadonlyArray<string> = []): Agent {
  async function client(): Promise<Spawn> {
    const { spawnAcp } = await import("@agent-rollcall/acp-adapter")
    return (rollcall, { bin = name, args = [], ...options }) =>
      spawnAcp(rollcall, { ...options, bin, args: [...first, ...args, ...last] })
  }
  return { client, reportsUsd: false }
}

/** In the order in which they are tried on an input. */
const PROVIDERS: Readonly<Record<string, Provider>> = {
  codex: {
    adapter: async () => (await import("@agent-rollcall/codex-adapter/internal")).codex,
    agent: {
      client: async () => (await import("@agent-rollcall/codex-adapter")).spawnCodex,
      clientForMcp: async () => (await import("./mcp/codex.ts")).spawnCodexHandingOn,
      reportsUsd: false,
      sessionVariable: "CODEX_THREAD_ID",
      callerVariables: ["CODEX_SESSION_ID"],
    },
  },
  claude: {
    adapter: async () => (await import("@agent-rollcall/claude-adapter/internal")).claude,
    agent: {
      client: async () => (await import("@agent-rollcall/claude-adapter")).spawnClaude,
      reportsUsd: true,
      // Claude tells its dollars only when a turn ends, so within a turn it must keep the limit itself.
      threadOptions({ remaining }) {
        const { usd } = remaining()
        return { args: usd === undefined ? [] : [`--max-budget-usd=${usd}`] }
      },
      sessionVariable: "CLAUDE_CODE_SESSION_ID",
      callerVariables: [
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_PROJECT_DIR",
      ],
    },
  },
  opencode: {
    adapter: async () => (await import("@agent-rollcall/opencode-adapter/internal")).opencode,
    agent: { client: async () => (await import("@agent-rollcall/opencode-adapter")).spawnOpenCode, reportsUsd: true },
  },
  copilot: {
    adapter: async () => (await import("@agent-rollcall/copilot-adapter/internal")).copilot,
    agent: {
      client: async () => (await import("@agent-rollcall/copilot-adapter")).spawnCopilot,
      reportsUsd: false,
      sessionVariable: "COPILOT_AGENT_SESSION_ID",
      callerVariables: ["COPILOT_CLI", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR"],
    },
  },
  pi: { adapter: async () => (await import("@agent-rollcall/pi-adapter")).pi },
  qwen: {
    adapter: async () => (await import("@agent-rollcall/qwen-adapter")).qwen,
    agent: {
      ...overAcp("qwen", ["--acp"]),
      sessionVariable: "QWEN_CODE_SESSION_ID",
      callerVariables: ["QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_PROJECT_DIR"],
    },
  },
  gemini: {
    adapter: async () => (await import("@agent-rollcall/gemini-adapter")).gemini,
    agent: { ...overAcp("gemini", ["--acp"]), mayHideSpend: true },
  },
  // With a leader, the work would run in a shared process that outlives this one.
  grok: { agent: overAcp("grok", ["agent", "--no-leader"], ["stdio"]) },
  cursor: { agent: { ...overAcp("cursor-agent", [], ["acp"]), mayHideSpend: true } },
  acp: {
    adapter: async () => (await import("@agent-rollcall/acp-adapter/internal")).acp,
    agent: { ...overAcp("", []), mayHideSpend: true, needsCommand: true },
  },
}

export const builtInAdapters = (): Promise<Array<Adapter>> =>
  Promise.all(Object.values(PROVIDERS).flatMap(({ adapter }) => (adapter ? [adapter()] : [])))

/** The providers that the command can start, by name. */
export const AGENTS: ReadonlyMap<string, Agent> = new Map(
  Object.entries(PROVIDERS).flatMap(([name, { agent }]) => (agent ? [[name, agent]] : [])),
)

/** In the config of `mcp`, each name that begins with `acp-` is one more ACP command. */
export const agentNamed = (name: string): Agent | undefined => AGENTS.get(name.startsWith("acp-") ? "acp" : name)
