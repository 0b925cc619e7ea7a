// Mutations that leave a frame valid JSON.

import type { Random } from "../random.ts"
import { leaf, type Place, placesIn, print, printLine, readTree, type Tree } from "./tree.ts"

const NUMBERS = ["0", "-0", "-1", "1", "0.5", "1e3", "1E+2", "1.0", "4294967296", "9007199254740991"]
const HUGE_NUMBERS = ["9007199254740993", "-9007199254740991", "1e21", "1e308", "-1e308", "1e999", "9".repeat(400)]
const NAMES = ['"__proto__"', '"constructor"', '"toString"', '"hasOwnProperty"', '"length"']
const TEXTS = ['""', '" "', '"0"', '"\\u0000"', '"\\ud800"', '"a:b/c"', '"\\"},\\"id\\":1,\\"x\\":{\\""', '"}{"']
const SHAPES = ["null", "true", "false", "[]", "{}", "[null]", "[[]]", "[{}]", '{"toString":1,"valueOf":1}']
const ODD_VALUES = [NUMBERS, HUGE_NUMBERS, NAMES, TEXTS, SHAPES, SHAPES]
/** Within the limit of a line, and too deep for `JSON.stringify` and `String`. */
const DEEP = "[".repeat(9000) + "]".repeat(9000)
const MOST_FIELDS = 80

const isId = ({ key, children }: Tree) => children === null && /(?:id|ids|path)"$/i.test(key ?? "")
const isNumber = ({ text }: Tree) => /^-?\d/.test(text)
const isText = ({ text }: Tree) => text.startsWith('"')

interface Scene {
  readonly random: Random
  /** A place in the frame: one that passes the test, if there is any. */
  readonly place: (test?: (node: Tree) => boolean) => Place
  /** A copy of a part of another frame of the same file. */
  readonly borrow: (test?: (node: Tree) => boolean) => Tree
}

const become = (node: Tree, { text, children }: Tree) => void Object.assign(node, { text, children })
const valueText = (node: Tree) => print({ ...node, key: null })
const oddValue = (random: Random) => leaf(random.pick(random.pick(ODD_VALUES)))

function insert({ node, siblings }: Place, added: Tree, key: string | null, random: Random): void {
  const at = random.pick([0, siblings.length, random.below(siblings.length)])
  siblings.splice(at, 0, { ...added, key: node.key === null ? null : (key ?? node.key) })
}

/** Writes one letter of a string as an escape, which means the same. */
function escapeLetter(literal: string, random: Random): string {
  if (!/^"[\w/-]+"$/.test(literal)) return literal
  const at = 1 + random.below(literal.length - 2)
  const escape = literal[at] === "/" ? "\\/" : `\\u${literal.charCodeAt(at).toString(16).padStart(4, "0")}`
  return literal.slice(0, at) + escape + literal.slice(at + 1)
}

const MUTATIONS: Record<string, (scene: Scene) => void> = {
  drop({ place }) {
    const { node, siblings } = place()
    siblings.splice(siblings.indexOf(node), 1)
  },
  retype: ({ place, random }) => become(place().node, oddValue(random)),
  swapValues({ place }) {
    const [one, other] = [place().node, place().node]
    const [oneText, otherText] = [valueText(one), valueText(other)]
    become(one, leaf(otherText))
    become(other, leaf(oneText))
  },
  repeatKey({ place, borrow, random }) {
    const at = place()
    const value = random.oneIn(2) ? oddValue(random) : borrow(({ key }) => key === at.node.key)
    insert(at, value, at.node.key, random)
  },
  addKey({ place, borrow, random }) {
    const added = borrow()
    insert(place(), added, added.key, random)
  },
  addPrototypeKey: ({ place, borrow, random }) => insert(place(), borrow(), random.pick(NAMES), random),
  borrowValue({ place, borrow }) {
    const { node } = place()
    become(
      node,
      borrow(({ key }) => key === node.key),
    )
  },
  borrowId: ({ place, borrow }) => become(place(isId).node, borrow(isId)),
  // A frame that registers a child names its parent too, so this makes a child its own parent.
  equalIds: ({ place }) => become(place(isId).node, leaf(valueText(place(isId).node))),
  oddId: ({ place, random }) => become(place(isId).node, leaf(random.pick([...NAMES, ...TEXTS]))),
  oddNumber: ({ place, random }) => become(place(isNumber).node, leaf(random.pick([...NUMBERS, ...HUGE_NUMBERS]))),
  longText({ place, random }) {
    const unit = random.pick(["x", " ", "\\n", "\\\\", "<", "{", "\xf0\x9f\x98\x80"])
    become(place(isText).node, leaf(`"${unit.repeat(random.pick([1000, 4096, 70_000]))}"`))
  },
  nest({ place, random }) {
    const { node } = place()
    const depth = random.pick([1, 2, 200, 9000, 11_000])
    const [open, close] = random.oneIn(2) ? ["[", "]"] : ['{"a":', "}"]
    become(node, leaf(open.repeat(depth) + valueText(node) + close.repeat(depth)))
  },
  reorder({ place, random }) {
    const { node, siblings } = place()
    siblings.splice(siblings.indexOf(node), 1)
    siblings.splice(random.below(siblings.length + 1), 0, node)
  },
  space({ place, random }) {
    const { node } = place()
    const gap = random.pick([" ", "\t", "  "])
    if (node.key !== null && random.oneIn(2)) node.key = random.oneIn(2) ? gap + node.key : node.key + gap
    else become(node, leaf(random.oneIn(2) ? gap + valueText(node) : valueText(node) + gap))
  },
  escapeKey({ place, random }) {
    const { node } = place()
    node.key &&= escapeLetter(node.key, random)
  },
  escapeValue({ place, random }) {
    const { node } = place(random.oneIn(2) ? isId : isText)
    node.text = escapeLetter(node.text, random)
  },
}

function pickPlace(places: ReadonlyArray<Place>, random: Random, test?: (node: Tree) => boolean): Place {
  const fitting = test === undefined ? [] : places.filter(({ node }) => test(node))
  return random.pick(fitting.length > 0 ? fitting : places)
}

/** `others` are the lines of the same file. */
export function mutateStructure(line: string, others: ReadonlyArray<string>, random: Random): string {
  const tree = readTree(line)
  const places = tree === undefined ? [] : placesIn(tree)
  if (tree === undefined || places.length === 0) return line
  random.pick(Object.values(MUTATIONS))({
    random,
    place: (test) => pickPlace(places, random, test),
    borrow(test) {
      const donors = [1, 2, 3].flatMap(() => placesIn(readTree(random.pick(others)) ?? tree))
      const { node } = pickPlace(donors.length > 0 ? donors : places, random, test)
      return leaf(valueText(node), node.key)
    },
  })
  return printLine(tree)
}

/** A copy of the frame for each of its fields, with that field dropped or given one odd value. */
export function sweepFields(line: string, random: Random): Array<string> {
  const tree = readTree(line)
  if (tree === undefined) return []
  const odd = random.oneIn(6) ? undefined : random.oneIn(12) ? leaf(DEEP) : oddValue(random)
  return placesIn(tree)
    .slice(0, MOST_FIELDS)
    .map(({ node, siblings }) => {
      const at = siblings.indexOf(node)
      const removed = siblings.splice(at, 1, ...(odd ? [leaf(odd.text, node.key)] : []))
      const copy = printLine(tree)
      siblings.splice(at, odd ? 1 : 0, ...removed)
      return copy
    })
}
