/** Code that runs from cached bytecode cannot call `import`, so the build keeps this file out of the bundle. */
export const importModule = (url: URL): Promise<Record<string, unknown>> => import(url.href)
