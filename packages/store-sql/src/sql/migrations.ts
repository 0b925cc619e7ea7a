// Version N is what the first N migrations make. Never edit one that was released: add another.

import type { Driver } from "./driver.ts"

export const APPLICATION = "agent-rollcall"

export const FIRST_TABLES = ["meta", "events", "threads", "writers", "messages", "digests"] as const

export const MIGRATIONS: ReadonlyArray<(prefix: string, driver: Driver) => ReadonlyArray<string>> = [
  (prefix, { integerKey }) => [
    // One row. Its counters outlive pruning.
    `CREATE TABLE ${prefix}meta (
      application TEXT PRIMARY KEY,
      version INTEGER NOT NULL,
      last_seq BIGINT NOT NULL,
      last_ordinal BIGINT NOT NULL
    )`,
    `INSERT INTO ${prefix}meta VALUES ('${APPLICATION}', 1, 0, 0)`,
    `CREATE TABLE ${prefix}events (seq ${integerKey} PRIMARY KEY, root_id TEXT NOT NULL, body TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}events_by_root ON ${prefix}events (root_id, seq)`,
    // `status` is null for a root, and for a child with no event in the log.
    `CREATE TABLE ${prefix}threads (
      ordinal ${integerKey} PRIMARY KEY,
      thread_key TEXT NOT NULL UNIQUE,
      root_id TEXT NOT NULL,
      subagent_id TEXT,
      provider TEXT NOT NULL,
      status TEXT,
      started_at DOUBLE PRECISION,
      changed_at DOUBLE PRECISION NOT NULL,
      busy INTEGER NOT NULL,
      writer_id TEXT NOT NULL,
      names TEXT NOT NULL,
      record TEXT,
      state TEXT NOT NULL
    )`,
    `CREATE INDEX ${prefix}threads_by_root ON ${prefix}threads (root_id, ordinal)`,
    `CREATE INDEX ${prefix}threads_by_subagent ON ${prefix}threads (subagent_id)`,
    `CREATE INDEX ${prefix}threads_busy ON ${prefix}threads (ordinal) WHERE busy = 1`,
    `CREATE TABLE ${prefix}writers (
      id TEXT PRIMARY KEY,
      machine TEXT NOT NULL,
      pid BIGINT NOT NULL,
      birth TEXT NOT NULL,
      expires_at DOUBLE PRECISION NOT NULL,
      batch_number BIGINT,
      batch_seq BIGINT
    )`,
    `CREATE TABLE ${prefix}messages (
      id TEXT PRIMARY KEY,
      writer_id TEXT NOT NULL,
      posted_at DOUBLE PRECISION NOT NULL,
      body TEXT NOT NULL,
      answer TEXT
    )`,
    `CREATE TABLE ${prefix}digests (digest TEXT NOT NULL, root_id TEXT NOT NULL, PRIMARY KEY (digest, root_id))`,
  ],
  // It only adds, so the rows of version 1 stay as they are, and a reader needs no migration.
  (prefix) => [
    `CREATE TABLE ${prefix}texts (id TEXT PRIMARY KEY, root_id TEXT NOT NULL, body TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}texts_by_root ON ${prefix}texts (root_id)`,
    // The roots that each writer has open.
    `CREATE TABLE ${prefix}holds (writer_id TEXT NOT NULL, root_id TEXT NOT NULL, PRIMARY KEY (writer_id, root_id))`,
    `CREATE TABLE ${prefix}marks (thread_key TEXT NOT NULL, marks TEXT NOT NULL)`,
    `CREATE INDEX ${prefix}marks_by_thread ON ${prefix}marks (thread_key)`,
    // What `last_ordinal` was when the row was last written.
    `ALTER TABLE ${prefix}threads ADD COLUMN version BIGINT NOT NULL DEFAULT 0`,
    `ALTER TABLE ${prefix}threads ADD COLUMN watched INTEGER NOT NULL DEFAULT 0`,
    `ALTER TABLE ${prefix}writers ADD COLUMN lease_ms DOUBLE PRECISION NOT NULL DEFAULT 0`,
  ],
]
