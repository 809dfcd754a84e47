import type { Model, Profile, Session } from "./cubbylm.js";

export const model: Model;
/** Read it freely; change it through `teach`. */
export const profile: Profile;
/** Every field's. Add the conversation's messages to it, and their words are offered. */
export const session: Session;
/** False once the browser has refused to store the profile, which then lasts for this page only. */
export const isStored: boolean;

/** Change the profile and store it. If the storage is full, `change` is also given its copy. */
export function teach<Result>(change: (profile: Profile) => Result): Result;
/** Learn a field's text now. Call it before your script sends a message and empties the field. */
export function written(field: HTMLTextAreaElement): void;
