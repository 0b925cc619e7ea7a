import { acp } from "@agent-rollcall/acp-adapter"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { copilot } from "@agent-rollcall/copilot-adapter"
import { gemini } from "@agent-rollcall/gemini-adapter"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { pi } from "@agent-rollcall/pi-adapter"
import { qwen } from "@agent-rollcall/qwen-adapter"

/** In the order in which the command tries them. */
export const builtIn = [codex, claude, opencode, copilot, pi, qwen, gemini, acp]
