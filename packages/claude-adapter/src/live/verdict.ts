// Apart from the gate, whose declarations reach Effect's types.

/** What a `UserPromptSubmit` hook answers. An empty object lets the turn go on. */
export type HookVerdict = { readonly decision: "block"; readonly reason: string } | Record<string, never>
