/** The build turns each `import` of the command into a `require`, and so keeps this file out of the bundle. */
export const importModule = (url: URL): Promise<Record<string, unknown>> => import(url.href)
