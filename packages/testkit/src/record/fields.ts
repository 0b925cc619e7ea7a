// What a field's name tells of its value, on any provider's wire.

export const isIdField = (name: string): boolean => /(?:^|_)(?:uu)?ids?$|[a-z](?:Ids?|IDs?|Uuids?)$/.test(name)

/** It says what kind of thing its object is. */
export const isKindField = (name: string): boolean =>
  /(?:type|kinds?|status|state|method|role|update|outcome)$/i.test(name)

/** A place in the tree of agents, such as /root/reviewer, which only looks like a file's path. */
export const isAgentPath = (name: string): boolean => /^agent_?path$/i.test(name)
