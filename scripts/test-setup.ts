export { buildPackage as setup } from "./build/package.ts"
