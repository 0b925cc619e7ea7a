export { secretMasker } from "../secrets/mask.ts"
export { type Environment, secretsIn } from "../secrets/names.ts"

export const secretPattern = (secrets: ReadonlyArray<string>): RegExp =>
  new RegExp(secrets.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g")
