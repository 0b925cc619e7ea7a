export { secretMasker } from "../secrets/mask.ts"
export { type Environment, secretsIn } from "../secrets/names.ts"
