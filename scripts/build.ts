import { buildPackage } from "./build/package.ts"

try {
  await buildPackage()
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
