// The shapes of the host's answers, as far as the page reads them.

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} provider
 * @property {string | null} title
 * @property {string | null} project
 * @property {string | null} cwd
 * @property {string | null} branch
 * @property {string | null} model
 * @property {string} machine Its name.
 * @property {string} machine_id
 * @property {"shadow" | "helm" | "console"} mode
 * @property {"present" | "gone"} source
 * @property {"subagent" | "fork" | null} relation
 * @property {string | null} parent_id
 * @property {string} [continued_from]
 * @property {string[]} [continued_by]
 * @property {string | null} started_at
 * @property {string | null} last_activity_at
 * @property {Cost} cost
 * @property {boolean} [hidden]
 */

/**
 * @typedef {object} Cost
 * @property {number | null} tracked_usd
 * @property {number | null} actual_usd
 * @property {boolean} [partial]
 * @property {boolean} [actual_partial]
 */

/**
 * @typedef {object} SessionEvent
 * @property {string} kind
 * @property {string} text
 * @property {string | null} [html]
 * @property {number | null} [full_bytes] The length of the whole text, if this one is cut.
 * @property {string | null} tool
 * @property {string | null} call_id
 * @property {string} [call] The locator of the call that a result or a file change belongs to.
 * @property {string} [command]
 * @property {number} [exit_code]
 * @property {{path: string, added: number | null, removed: number | null}} [edit]
 * @property {boolean} is_error
 * @property {boolean} [denied] Whether the call never ran, because it was refused.
 * @property {string | null} at
 * @property {boolean} live
 * @property {boolean} nested
 * @property {boolean} from_parent
 * @property {string | null} reason
 * @property {{path: string, changed: boolean}[]} [files]
 * @property {string} locator
 */

/**
 * @typedef {object} EventPage
 * @property {Session} session
 * @property {number} total
 * @property {number} start
 * @property {boolean} branches
 * @property {SessionEvent[]} events
 * @property {number} [centre] The position that `around` or `near` names.
 * @property {Rewind[]} rewinds
 */

/** @typedef {{position: number, first: string, prompts: number}} Rewind */

/**
 * @typedef {Pick<SessionEvent, "locator" | "kind" | "at" | "live" | "nested">
 *   & {position: number, matches: number, excerpt: string}} FoundEvent
 */

/** @typedef {{hash: string | null, subject: string, at: string | null, locator: string, by_subagent?: boolean}} Commit */

/**
 * @typedef {object} FileDiff
 * @property {string} path
 * @property {"created" | "modified" | "deleted"} action
 * @property {string | null} moved_from
 * @property {number} added
 * @property {number} removed
 * @property {boolean} partial Whether the counts are too low.
 * @property {string} diff
 */

/**
 * @typedef {object} SessionChanges
 * @property {FileDiff[]} files
 * @property {number} shell_commands
 * @property {number} abandoned_edits
 * @property {Commit[]} commits
 * @property {{url: string}[]} pull_requests
 */

/**
 * @typedef {object} SessionReport
 * @property {Session} session
 * @property {string | null} task
 * @property {string | null} last_task
 * @property {number} tasks
 * @property {"replied" | "waiting" | "failed" | "unfinished" | "running"} ending
 * @property {string | null} reply
 * @property {string | null} open_issue
 * @property {{path: string, added: number, removed: number}[]} files
 * @property {Commit[]} commits
 * @property {{url: string}[]} pull_requests
 * @property {number | null} tracked_usd
 * @property {boolean} partial
 */

/** @typedef {{cost: Cost, projects: {name: string | null, cost: Cost, sessions: SessionReport[]}[]}} Report */

/** @typedef {{state: "available" | "unavailable" | "unknown", code?: string, reason?: string}} Verdict */

/** @typedef {{text: string, options: string[], descriptions?: string[], multiple?: boolean}} Question */

/**
 * @typedef {object} Wait
 * @property {string} id
 * @property {"permission" | "question" | "plan_approval"} kind
 * @property {string} prompt With `edits`, they are in it as a diff.
 * @property {{path: string}[]} [edits]
 * @property {string[]} [grants]
 * @property {string} [folder]
 * @property {string} [reason]
 * @property {string[]} options
 * @property {string | null} tool
 * @property {Question[]} questions
 * @property {boolean} answerable
 */

/**
 * @typedef {object} Status
 * @property {Session} session
 * @property {"starting" | "running" | "ended" | "unknown"} run
 * @property {string} phase
 * @property {string | null} connection
 * @property {Record<string, Verdict>} actions
 * @property {Wait[]} waits
 * @property {boolean} inferred Whether `run` is a guess.
 * @property {string | null} [note]
 * @property {string[]} [queued]
 * @property {HeldMessage[]} [held]
 * @property {{state: "active" | "none" | "unknown", items?: Job[]}} background
 * @property {Job[]} finished_jobs
 * @property {{outcome: string, cause: string | null, message: string | null} | null} [last_turn]
 */

/** @typedef {{id: string, kind: string, description: string, status: string, progress: string | null}} Job */

/** @typedef {{state?: "delivered" | "queued" | "unconfirmed"}} Receipt */

/**
 * @typedef {object} HeldMessage
 * @property {string} request_id
 * @property {string} text
 * @property {"waiting" | "unsent" | "unconfirmed"} state
 * @property {string | null} obstacle
 */

/**
 * @typedef {object} ResumeCheck
 * @property {boolean} available
 * @property {string | null} reason
 * @property {string | null} message
 * @property {string | null} cwd
 * @property {string | null} command
 * @property {boolean} restores
 * @property {boolean} needs_terminal
 */

/**
 * @typedef {object} LaunchChoices
 * @property {string} home
 * @property {{path: string, project: string | null}[]} folders
 * @property {ProviderChoice[]} providers
 */

/**
 * @typedef {{provider: string, installed: boolean, detached_launch: string, answer: string, console: string}} ProviderChoice
 */

/**
 * @typedef {object} Finding
 * @property {string} topic
 * @property {string} [provider]
 * @property {"ok" | "note" | "warning" | "failure"} severity
 * @property {string} message
 * @property {string | null} way_out
 */

/**
 * @typedef {object} Hit
 * @property {Session} session
 * @property {string | null} snippet
 * @property {string | null} [kind] That of the event which the snippet is from.
 * @property {string | null} locator
 * @property {[number, number][]} highlights
 * @property {[number, number][]} [title_highlights]
 */

/**
 * @typedef {object} Machine
 * @property {string} id
 * @property {string} name
 * @property {boolean} local Whether the host runs on it.
 * @property {boolean} online
 * @property {string | null} heard_at
 * @property {number} behind How many sessions it has yet to ship.
 * @property {"off" | "on" | {folders: string[]}} control
 */

/** @typedef {{name: string, folder: string | null, sessions: number}} Project */

/**
 * @typedef {object} Provider
 * @property {string} provider
 * @property {boolean} storage
 * @property {boolean} unproven_reader
 * @property {boolean} cli
 * @property {string | null} version
 * @property {string} [needs_version] The oldest that can be launched, if this one is older.
 * @property {string | null} tested_version
 * @property {string[]} judged_here
 * @property {Record<string, string>} capabilities
 * @property {{message: string}[]} problems
 */

/** @typedef {Provider & {route: string, route_receipt: {at: string, failure: string | null} | null}} Adapter */

/** @typedef {{version: string, commit: string | null}} Build */

/**
 * @typedef {object} Services
 * @property {Build | null} installed
 * @property {Build | null} running
 * @property {boolean | null} restart_pending
 * @property {Adapter[]} adapters
 * @property {{role: string, pid: number, connection: string, session: string | null, provider: string | null,
 *   note: string | null}[]} processes
 */

/** @typedef {{usage: Record<string, number>, cost: Cost, responses: number}} Spending */

/** @typedef {Spending & {key: string | null}} UsageRow */

/**
 * @typedef {object} Quota
 * @property {string} name
 * @property {string} machine
 * @property {number | null} window_minutes
 * @property {number} used_percent
 * @property {string | null} resets_at
 * @property {string} seen_at
 */

/**
 * @typedef {object} UsageReport
 * @property {Spending} total
 * @property {UsageRow[]} rows
 * @property {(string | null)[]} unpriced_models
 * @property {{source: string, as_of: string}[]} prices
 * @property {Quota[]} quota
 */

export {};
