import pg from "pg"
import type { StoreFailedReason } from "../errors.ts"
import { codeOf, messageOf } from "./faults.ts"

/** By SQLSTATE. The first match counts. */
const FAULTS: ReadonlyArray<readonly [RegExp, StoreFailedReason]> = [
  [/^53100/, "disk_full"],
  [/^(55P03|57014|40001|40P01)/, "locked"],
  // The last is a primary that has become a standby.
  [/^(08|57P|53300|25P03|25006)/, "connection_lost"],
  [/^XX00[12]/, "corrupt"],
  [/^(28|3D|3F|42501)/, "cannot_open"],
]

/** PgBouncer gives one SQLSTATE to all its faults, passing or not. */
const POOLER_STATE = "08P01"
const POOLER_REFUSAL = /authentication failed|no such (database|user)|unsupported startup parameter|SSL required/

/** Of the login, of TLS, or of reading a certificate's file. */
const CLIENT_REFUSAL = /SASL|SSL|certificate|ENOENT|EISDIR|EACCES: /
const UNKNOWN_ISSUER = /SELF_SIGNED_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT/

export function reasonOf(cause: unknown): StoreFailedReason {
  if (!(cause instanceof pg.DatabaseError)) {
    return CLIENT_REFUSAL.test(`${codeOf(cause)} ${messageOf(cause)}`) ? "cannot_open" : "connection_lost"
  }
  if (cause.code === POOLER_STATE && POOLER_REFUSAL.test(cause.message)) return "cannot_open"
  return FAULTS.find(([code]) => code.test(codeOf(cause)))?.[1] ?? "query_failed"
}

export function explanationOf(cause: unknown): string {
  const [code, message] = [codeOf(cause), messageOf(cause)]
  if (code.startsWith("ERR_OSSL_")) return `the TLS key or certificate that the URL names cannot be used (${message})`
  if (!UNKNOWN_ISSUER.test(code)) return message
  return `its TLS certificate is not trusted (${message}). Name its authority's file with sslrootcert in the URL`
}
