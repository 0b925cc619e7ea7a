// For the command, which has no other SQLite in its process, and so need not pay for a holder.

let isSole = false

/** From now on, SQLite files are opened in this process. */
export function declareSoleUserOfSqlite(): void {
  isSole = true
}

export const isSoleUserOfSqlite = (): boolean => isSole
