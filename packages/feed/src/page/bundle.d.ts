// scripts/build/page.ts writes bundle.js from browser/. Git ignores it.

export const script: string
export const style: string
