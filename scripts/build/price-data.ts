// The vendor's price list takes longer to load than a short program takes to run. So the build runs the module that
// trims it, and bundles the result in that module's place.

import type { Plugin } from "esbuild"
import { PROVIDERS } from "../../packages/prices/src/providers.ts"

export const trimmedPrices: Plugin = {
  name: "trimmed-prices",
  setup: ({ onLoad }) =>
    onLoad({ filter: /packages.prices.src.providers\.ts$/ }, () => ({
      contents: `export const PROVIDERS = ${JSON.stringify(PROVIDERS)}`,
    })),
}
