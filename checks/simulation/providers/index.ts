import { acpProvider } from "./acp.ts"
import { claudeProvider } from "./claude.ts"
import { codexProvider } from "./codex.ts"
import { openCodeProvider } from "./opencode.ts"

export const PROVIDERS = {
  "codex-v1": codexProvider(1),
  "codex-v2": codexProvider(2),
  "claude-foreground": claudeProvider("foreground"),
  "claude-background": claudeProvider("background"),
  opencode: openCodeProvider,
  "acp-v1": acpProvider(1),
  "acp-v2": acpProvider(2),
}

export type ProviderName = keyof typeof PROVIDERS

export const isProviderName = (name: string): name is ProviderName => Object.hasOwn(PROVIDERS, name)

export const PROVIDER_NAMES = Object.keys(PROVIDERS).filter(isProviderName)
