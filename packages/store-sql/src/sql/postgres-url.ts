interface Description {
  readonly name: string
  readonly secrets: ReadonlyArray<string>
  /** The names of its parameters. */
  readonly parameters: ReadonlyArray<string>
}

/** What messages may say of a Postgres URL, and what they may not. Null if its password cannot be told from the rest. */
export function describeUrl(text: string): Description | null {
  try {
    // A URL for a Unix socket may have a user and no host.
    const url = new URL(text.replace("@/", "@localhost/"))
    // An unescaped "/", "?" or "#" in a password would make its parts pass for the host and the path.
    if (`${url.pathname}${url.search}${url.hash}`.includes("@")) return null
    const secrets = [url.password, decodeURIComponent(url.password), ...url.searchParams.getAll("password")]
    return {
      name: `postgres://${url.searchParams.get("host") ?? url.host}${url.pathname}`,
      secrets: secrets.filter((secret) => secret !== ""),
      parameters: [...url.searchParams.keys()],
    }
  } catch {
    return null
  }
}
