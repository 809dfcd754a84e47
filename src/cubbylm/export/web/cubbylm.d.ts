export type Role = "user" | "assistant" | "system" | "tool";
/** A URL, or in Node a path too; or the file's bytes. */
export type Source = string | URL | ArrayBuffer | Uint8Array;

export interface Message {
  role: Role;
  content: string;
}

export interface Speaker {
  /** By default, whose turn it is; outside a conversation, the user. */
  role?: Role;
}

/** Accepting it gives `draft.slice(0, start) + text`. */
export interface Suggestion {
  text: string;
  start: number;
  probability: number;
}

export interface Score {
  bits: number;
  bytes: number;
  tokens: number;
  /** Fewer are a better fit. */
  bitsPerByte: number;
}

/**
 * By default, the model and the WebAssembly are the files beside the script. `cache` is how many
 * bytes of sessions and profiles stay ready; the others read their text again when next used.
 */
export function load(source?: Source, options?: { wasm?: Source; cache?: number }): Promise<Model>;

export interface Model {
  /** Bytes of WebAssembly memory: the model, and its sessions and profiles. */
  readonly memory: number;
  session(messages?: readonly Message[], options?: { profile?: Profile }): Session;
  /** Past `maxSize` characters of records, the oldest documents go. */
  profile(records?: string | null, options?: { maxSize?: number }): Profile;
  /** How well the text fits the training text. */
  score(text: string, options?: Speaker): Score;
}

/** One conversation. Give the whole draft at each key. It needs no closing. */
export interface Session {
  /** Append a finished message. */
  add(role: Role, content: string): void;
  /** Up to `k` whole words, 3 by default. A final space asks for the next word. */
  suggest(draft?: string, options?: Speaker & { k?: number }): Suggestion[];
  /** The rest of the phrase, or "" unless it is right with that confidence, 0.8 by default. */
  complete(draft?: string, options?: Speaker & { confidence?: number }): string;
  /** What `complete` gives, with its probability. */
  ghost(
    draft?: string,
    options?: Speaker & { confidence?: number },
  ): { text: string; probability: number };
  /** The next character's probabilities, the likeliest first. "" is the message's end. */
  letters(draft?: string, options?: Speaker): Map<string, number>;
  /** Every token's votes to follow the draft's finished words. They are whole numbers. */
  votes(draft?: string, options?: Speaker): Float64Array;
}

/** What one typist has taught. It takes effect at the next key. */
export interface Profile {
  /** All that it holds, for you to store. Set it to load what was stored, with any model. */
  records: string;
  /** Learn prose, without its identifiers and secrets. Returns the record that was added. */
  learn(text: string, options?: Speaker): string;
  /** Learn a chat. Give it the same number, from 1 to 2^30 - 1, each time that it is learned. */
  learn(chat: readonly Message[], options: { conversation: number }): string;
  /** Never offer this word or phrase. */
  block(...phrases: string[]): void;
  /** Offer this phrase whole, once its first words are typed. */
  approve(...phrases: string[]): void;
  /** Remove it from all that was learned, blocked or approved. Returns how many places held it. */
  forget(text: string): number;
  clear(): void;
  /** What was learned, the oldest first. `…` stands where text was withheld or forgotten. */
  documents(): (string | Message[])[];
}

export class CubbyError extends Error {
  readonly code:
    | "UNREADABLE"
    | "NOT_A_MODEL"
    | "CUT_OFF"
    | "DAMAGED"
    | "TOO_NEW"
    | "TOO_OLD"
    | "NOT_FOR_TEXT"
    | "NO_ROOM"
    | "BAD_TEXT"
    | "BAD_ARGUMENT"
    | "NOT_OPEN";
}
