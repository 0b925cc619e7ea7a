export { buildPage as setup } from "./build/page.ts"
