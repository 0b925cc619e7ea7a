// Not from the packages' indexes, which would bring their live clients into every command's start.
import { acp } from "@agent-rollcall/acp-adapter/internal"
import { claude } from "@agent-rollcall/claude-adapter/internal"
import { codex } from "@agent-rollcall/codex-adapter/internal"
import { opencode } from "@agent-rollcall/opencode-adapter/internal"

export const adapters = [codex, claude, opencode, acp]
