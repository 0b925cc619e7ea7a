import type {
  CancelCause,
  Delta,
  EndStatus,
  HintSource,
  IncompleteReason,
  Item,
  Stopper,
  TaskKind,
  Thought,
  Tokens,
  WaitReason,
  WakeReason,
} from "./model.ts"

/** Tells one run of a thread from another: a turn id, a run id, or else a call id. */
export interface RunKey {
  readonly key: string
  /** Whether this thread's keys sort, as strings, in the order of their runs. */
  readonly sorts: boolean
}

/** What a provider tells about a thread, and may later change. The latest value of each field counts. */
export interface Facts {
  /** For a root. */
  readonly title?: string | null | undefined
  readonly effort?: string | null | undefined
  readonly cwd?: string | null | undefined
  /** It lasts until the next run. */
  readonly summary?: string | null | undefined
  readonly phase?: string | null | undefined
  readonly outputFile?: string | null | undefined
  readonly contextWindow?: number | null | undefined
  /** Whether `Control.send` works on this child. Until it is told, it does not. */
  readonly takesInput?: boolean | null | undefined
  /** False if `Control.stop` cannot work on this child. */
  readonly takesStop?: boolean | null | undefined
  /** For a root: it may have descendants that this wire does not show, so "no subagents" is not known. */
  readonly hidesChildren?: boolean | null | undefined
}

/** What a provider tells about a child. The first value of each of these fields stays. */
export interface Details extends Facts {
  readonly name?: string | null | undefined
  /** A name that the provider made up. It stands in while no `name` is known. */
  readonly nickname?: string | null | undefined
  readonly role?: string | null | undefined
  readonly model?: string | null | undefined
  readonly prompt?: string | null | undefined
  readonly spawnCallId?: string | null | undefined
  /** Its work does not keep its tree from settling. Of this field, the latest value counts. */
  readonly isAmbient?: boolean | undefined
}

export type { HintSource }

/** How a run ended, as a report or a hint tells it. */
export interface Outcome {
  readonly status: EndStatus
  readonly result?: string | null | undefined
  /** Text that may be the result, and gives way to any `result`. */
  readonly draft?: string | null | undefined
  readonly error?: string | null | undefined
}

/** What every signal has. */
export interface SignalBase<Type extends string> {
  readonly type: Type
  /** The provider's id of the thread. */
  readonly id: string
}

/** With no `run`, a signal is about the current run. */
export interface SignalInRun<Type extends string> extends SignalBase<Type> {
  readonly run?: RunKey | undefined
}

/** The thread has no parent. */
export interface RootSignal extends SignalBase<"root"> {
  /** Another id that the thread now goes by, and under which it may be resumed. A store remembers it. */
  readonly alias?: string | undefined
}

/** The thread is a child of `parentId`, which is a root or another child. */
export interface RegisterSignal extends SignalBase<"register">, Details {
  readonly parentId: string
}

/** Details of a thread, with no claim that it is a child. */
export interface DescribeSignal extends SignalBase<"describe">, Details {}

/** A run began. */
export interface RunSignal extends SignalBase<"run"> {
  readonly run: RunKey
  readonly rootTurnId?: string | null | undefined
  /** For a child of the app's: who does this run, in place of whoever did the last. */
  readonly tier?: { readonly provider: string; readonly model: string | null } | undefined
}

/** A live notice, never a snapshot, that the thread is at work, and what it waits on if anything. */
export interface ActiveSignal extends SignalBase<"active"> {
  readonly waitingOn?: WaitReason | undefined
}

/** The thread's own word that a run ended. */
export interface ReportSignal extends SignalInRun<"report">, Outcome {
  /** For a child of the app's that is `cancelled`. */
  readonly cause?: CancelCause | undefined
  /** For the same: who asked for that, unless a Stop has already. */
  readonly stoppedBy?: Stopper | undefined
  /** The result comes in a later frame: hold the end for it, no longer than the grace. */
  readonly resultFollows?: boolean | undefined
  /** The thread has background work, so a `linger` may follow. */
  readonly mayLinger?: boolean | undefined
  /** The run ended with no text, so what it said along the way is no result. */
  readonly dropsDraft?: boolean | undefined
  /** If the run has already ended in this way, its error only stood in for this one. */
  readonly replacesError?: boolean | undefined
  /** The thread was torn down, which ends a run only if one is open: it changes no end that is known, hinted or inferred. */
  readonly ifOpen?: boolean | undefined
}

/** Something suggests that a run ended. */
export interface HintSignal extends SignalInRun<"hint">, Outcome {
  readonly source: HintSource
}

/**
 * The wire will never tell how the current run ends. It ends as `unknown` after `limits.untoldMs` with no sign of it, or
 * with its connection. A report or a hint that does come counts as usual.
 */
export type UntoldSignal = SignalBase<"untold">

/** Whether a completed thread is waiting on its background work. A no also takes back an `expect`. */
export interface LingerSignal extends SignalBase<"linger"> {
  readonly waiting: boolean
}

/** A thread that is not at work is likely to begin a run. Its tree does not settle for one grace. */
export interface ExpectSignal extends SignalBase<"expect"> {
  /** The run comes at once if it comes at all, so an eighth of the grace will do. */
  readonly isBrief?: boolean | undefined
}

/** Whether a root will begin another turn by itself. */
export interface WakeSignal extends SignalBase<"wake"> {
  /** Null once it no longer will. */
  readonly by: WakeReason | null
}

/** The thread asked something, and is blocked until `unwait` or the result of `callId`. */
export interface WaitSignal extends SignalInRun<"wait"> {
  readonly requestId: string
  readonly reason: WaitReason
  readonly callId?: string | null | undefined
  readonly summary?: string | null | undefined
}

/** A request of the thread was answered or withdrawn. */
export interface UnwaitSignal extends SignalBase<"unwait"> {
  readonly requestId: string
}

/** Progress in a run. */
export interface OutputSignal extends SignalInRun<"output"> {
  readonly item?: Item | undefined
  /** What the thread is doing now. Null clears it. */
  readonly activity?: string | null | undefined
  /** The provider's own count for this run. */
  readonly toolCalls?: number | null | undefined
  readonly contextTokens?: number | null | undefined
  /** A model call failed and is tried again, so what it spent is not reported. */
  readonly retrying?: boolean | undefined
  /** The frame may come out of its place, so it is no evidence that the thread is at work now. */
  readonly passive?: boolean | undefined
  /** The spend of the model call that made this item was reported ahead of it. */
  readonly isCounted?: boolean | undefined
  /** The thread goes on working, so what it has said so far is not its result. */
  readonly dropsDraft?: boolean | undefined
}

/** The thread's cumulative spend. */
export interface TotalSignal extends SignalInRun<"total"> {
  readonly tokens: Tokens
  /** If this is the thread's first total: the part of it that may come from the thread it was forked from. */
  readonly inherited?: Tokens | undefined
  /** The latest model call in the total, and the key of its run. Give it if the provider's counter can fall. */
  readonly last?: { readonly tokens: Tokens; readonly runKey: string | null } | undefined
  readonly contextTokens?: number | undefined
  readonly contextWindow?: number | null | undefined
  /** The model of the latest call, if it may differ from the thread's first. */
  readonly model?: string | null | undefined
}

/** The thread's own cumulative spend as one number, with input and output not told apart. */
export interface UnsplitSignal extends SignalBase<"unsplit"> {
  readonly totalTokens: number
}

/** The spend of one model call. */
export interface CallSignal extends SignalInRun<"call"> {
  /** Null when the provider does not say: the call is then told from others by its input tokens. */
  readonly messageId: string | null
  /** With a `messageId`, all zero says that the call has begun: usage is incomplete until a later `call` gives its figure. */
  readonly tokens: Tokens
  /** Whether the figure is final, and every call of the thread is reported. */
  readonly exact: boolean
  /** The default is the thread's. */
  readonly model?: string | null | undefined
  /** What the provider says that this call cost. */
  readonly costUsd?: number | null | undefined
}

/** What the provider says that the thread itself has cost so far, without its children. */
export interface CostSignal extends SignalBase<"cost"> {
  readonly totalUsd: number
  /** For a root: the figure may include its children's, so it is never added to theirs. */
  readonly isBill?: boolean | undefined
}

/** One request to a model, as it is priced. */
export interface ModelRequest {
  readonly model: string | null
  readonly tokens: Tokens
}

/** The thread spent something that no `total`, `call` or `tally` will show, so its usage stays a lower bound. */
export interface GapSignal extends SignalBase<"gap"> {
  readonly reason: "call_abandoned" | "partly_reported"
}

/** One reading of a provider's running total of dollars. */
export interface BillReading {
  /** Tells this reading from a repeat. */
  readonly key: string
  /** Tells this running total from another of the same thread. */
  readonly counter: string
  readonly totalUsd: number
  /** What was spent since the reading before, if the provider says. */
  readonly addedUsd?: number | undefined
}

/** The whole spend of a thread, from one who keeps its books. It replaces every other figure. */
export interface TallySignal extends SignalBase<"tally"> {
  readonly tokens: Tokens
  readonly steps: number
  /** For a root, with its children's. */
  readonly costUsd: number | null
  /** Null if the figure is exact, should the run end now. */
  readonly incompleteReason: IncompleteReason | null
  /**
   * It covers only the part of the thread's life that `key` names. A part whose first tally is zero adds to those before
   * it. `follows` says that there was an earlier part, without which usage is incomplete.
   */
  readonly part?: { readonly key: string; readonly follows?: boolean | undefined } | undefined
  /** With `part`, in place of `costUsd`: the cost is summed from these, however often the total starts again. */
  readonly bill?: BillReading | undefined
  /** Every request that is in `tokens`, so that each is priced by itself. */
  readonly requests?: ReadonlyArray<ModelRequest> | undefined
  /** For a child of the app's: its dollars together with those of the provider's children under it. */
  readonly treeCost?: { readonly usd: number; readonly complete: boolean } | undefined
  /** With no `requests`: what this tally adds is priced as part of a request of this model and size. 0 is any size. */
  readonly latest?: { readonly model: string | null; readonly inputTokens: number } | undefined
}

/** The thread reasoned, or made a plan. Give it only while `Wants.thoughts`. It moves no status. */
export interface ThoughtSignal extends SignalInRun<"thought"> {
  /** A text is one that only its transcript is to have, such as a prompt that no message shows. */
  readonly item: Thought | Extract<Item, { readonly kind: "text" }>
}

/** A piece of an item that is being written. Give it only while `Wants.deltas`, after the frame's other signals. */
export interface DeltaSignal extends SignalBase<"delta">, Pick<Delta, "kind" | "itemId" | "text"> {}

/** The thread said or did something that no item shows, so what is kept of its transcript is not whole. */
export type UnheardSignal = SignalBase<"unheard">

/** Background work of the thread began, was described, or ended. The first end stays, but for one that was inferred. */
export interface TaskSignal extends SignalBase<"task"> {
  /** No other task or thread of the provider has it. */
  readonly taskId: string
  readonly status: "running" | EndStatus
  /** Set if the end is only suggested, as when a list no longer has the task. */
  readonly source?: HintSource | undefined
  readonly kind?: TaskKind | undefined
  readonly description?: string | null | undefined
  readonly outputFile?: string | null | undefined
  /** What `Control.stopTask` needs besides the id. */
  readonly handle?: string | null | undefined
  /** False while `Control.stopTask` cannot work on it. The latest value counts. */
  readonly takesStop?: boolean | undefined
  /** This is about a task only if one with this id is already listed. */
  readonly ifListed?: boolean | undefined
  /** The tool call that stays open while the task runs. If that already has its result, this begins no task. */
  readonly openCallId?: string | undefined
}

/** All that an adapter can say. It never decides a status. */
export type Signal =
  | RootSignal
  | RegisterSignal
  | DescribeSignal
  | RunSignal
  | ActiveSignal
  | ReportSignal
  | HintSignal
  | UntoldSignal
  | LingerSignal
  | ExpectSignal
  | WakeSignal
  | WaitSignal
  | UnwaitSignal
  | OutputSignal
  | TotalSignal
  | UnsplitSignal
  | CallSignal
  | GapSignal
  | TallySignal
  | CostSignal
  | ThoughtSignal
  | DeltaSignal
  | UnheardSignal
  | TaskSignal
