// CubbyLM in a browser or in Node: a thin caller of cubbylm.wasm, whose exports cubbylm.h explains.
// The calls are described in cubbylm.d.ts.

const ROLES = ["user", "assistant", "system", "tool"];
const STATUSES = Object.entries({
  NOT_A_MODEL: "this is not a CubbyLM model",
  CUT_OFF: "the model is cut off",
  DAMAGED: "the model or the profile is damaged",
  TOO_NEW: "the model needs a newer CubbyLM",
  TOO_OLD: "the model is too old: export it again",
  NOT_FOR_TEXT: "the model is for an LLM's tokens, not for text",
  NO_ROOM: "the result is too long",
  BAD_TEXT: "the text is not UTF-8",
  BAD_ARGUMENT: "the text is blank or too long",
  NOT_OPEN: "the model is not open",
});
const CERTAIN = 2 ** 32;
const [MOST_OFFERS, TEXT_ROOM, MOST_LETTERS, END_OF_MESSAGE] = [100, 66560, 4096, 0x110000];
const OFFERS_ROOM = 32 * MOST_OFFERS;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class CubbyError extends Error {
  name = "CubbyError";

  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export async function load(source = beside("model.cubby"), options = {}) {
  const { wasm = beside("cubbylm.wasm"), cache = 12e6 } = options;
  const compiling = read(wasm).then((code) => WebAssembly.instantiate(code));
  const [file, { instance }] = await Promise.all([read(source), compiling]);
  return new Model(new Heap(instance.exports, cache), file);
}

const beside = (name) => new URL(name, import.meta.url);

async function read(source) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (source instanceof Uint8Array) return source;
  demand(source instanceof URL || typeof source === "string", "give a URL, a path or bytes");
  try {
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
      const { readFile } = await import("node:fs/promises");
      return await readFile(/^file:/.test(source) ? new URL(source) : source);
    }
    const response = await fetch(source);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (error) {
    throw new CubbyError("UNREADABLE", `cannot read ${source}: ${error.message}`);
  }
}

function checked(result) {
  if (result < 0) throw new CubbyError(...STATUSES[-1 - result]);
  return result;
}

function demand(isMet, message) {
  if (!isMet) throw new CubbyError("BAD_ARGUMENT", message);
}

function whole(name, number, most) {
  demand(Number.isInteger(number) && number > 0 && number <= most, `${name} is 1 to ${most}`);
  return number;
}

function roleNumber(role) {
  demand(role === undefined || ROLES.includes(role), `a role is one of ${ROLES.join(", ")}`);
  return ROLES.indexOf(role);
}

function checkedText(text) {
  demand(typeof text === "string", "the text must be a string");
  return text;
}

/**
 * The module's memory. A session or a profile keeps its own text, and only borrows a block here.
 * The least recently used lose theirs, and read their text again, so nothing needs to be closed.
 */
class Heap {
  #blocks = []; // by address
  #lent = new Map(); // by owner
  #clock = 0;
  #scratch = { size: 0 };
  #cache;

  constructor(exports, cache) {
    this.c = exports;
    this.#cache = cache;
  }

  /** The first gap that fits. */
  take(size) {
    let [at, place] = [this.c.__heap_base.value, 0];
    for (const block of this.#blocks) {
      if (at + size <= block.at) break;
      [at, place] = [block.at + block.size, place + 1];
    }
    const { memory } = this.c;
    memory.grow(Math.max(0, Math.ceil((at + size - memory.buffer.byteLength) / 65536)));
    this.bytes = new Uint8Array(memory.buffer);
    this.view = new DataView(memory.buffer);
    this.#blocks.splice(place, 0, { at, size });
    return this.#blocks[place];
  }

  #free(block) {
    this.#blocks = this.#blocks.filter((each) => each !== block);
  }

  /** The latest block always stays, as it may be the profile that this session draws on. */
  lend(owner, size) {
    this.reclaim(owner);
    const lent = [...this.#lent].sort(([, one], [, other]) => one.used - other.used);
    let total = lent.reduce((sum, [, block]) => sum + block.size, size);
    for (const [oldest, block] of lent.slice(0, -1)) {
      if (total <= this.#cache) break;
      total -= block.size;
      this.reclaim(oldest);
    }
    this.#lent.set(owner, this.take(size));
    return this.lentTo(owner);
  }

  lentTo(owner) {
    const block = this.#lent.get(owner);
    if (block) block.used = ++this.#clock;
    return block;
  }

  reclaim(owner) {
    this.#free(this.#lent.get(owner));
    this.#lent.delete(owner);
  }

  /** Gives a call's text and its size, and sets `out` to `room` aligned bytes for its results. */
  pass(text, room = 0) {
    const most = 8 + room + 3 * checkedText(text).length;
    if (most > this.#scratch.size) {
      this.#free(this.#scratch);
      this.#scratch = this.take(most + 65536);
    }
    this.out = (this.#scratch.at + 7) & -8;
    const at = this.out + room;
    return [at, encoder.encodeInto(text, this.bytes.subarray(at)).written];
  }

  /** Counts through the fields of the structs at `out`. */
  field(number) {
    const at = this.out + 8 * number;
    return this.view.getUint32(at, true) + 2 ** 32 * this.view.getInt32(at + 4, true);
  }

  text(at, size) {
    return decoder.decode(this.bytes.subarray(at, at + size));
  }
}

// Keys to what these classes share with each other alone.
const [HEAP, OPEN] = [Symbol(), Symbol()];

class Model {
  #heap;
  #scorer;

  constructor(heap, file) {
    const size = heap.c.cubby_model_size();
    const { at } = heap.take(size + file.length);
    heap.bytes.set(file, at + size);
    checked(heap.c.cubby_model_open(at, size, at + size, file.length));
    heap.model = at;
    this.#heap = heap;
    this.#scorer = this.session();
  }

  get memory() {
    return this.#heap.bytes.length;
  }

  session(messages = [], { profile } = {}) {
    demand(Array.isArray(messages), "messages are an array of {role, content}");
    demand(!profile || profile[HEAP] === this.#heap, "the profile is not this model's");
    const session = new Session(this.#heap, profile);
    for (const message of messages) session.add(message?.role, message?.content);
    return session;
  }

  profile(records, { maxSize = 32e6 } = {}) {
    return new Profile(this.#heap, records, whole("maxSize", maxSize, 32e6));
  }

  score(text, { role } = {}) {
    const heap = this.#heap;
    checked(heap.c.cubby_score(...this.#scorer[OPEN](text, role, 40), heap.out));
    const [bytes, tokens, votes, total, halvings] = [0, 1, 2, 3, 4].map((at) => heap.field(at));
    const bits = halvings + Math.log2(total / votes);
    return { bits, bytes, tokens, bitsPerByte: bits / bytes };
  }
}

class Session {
  #heap;
  #profile;
  #messages = [];

  constructor(heap, profile) {
    this.#heap = heap;
    this.#profile = profile;
  }

  add(role, content) {
    this.#messages.push([roleNumber(role), checkedText(content)]);
  }

  suggest(draft = "", { k = 3, role } = {}) {
    const heap = this.#heap;
    whole("k", k, MOST_OFFERS);
    const [session, speaker, at, size] = this[OPEN](draft, role, OFFERS_ROOM + TEXT_ROOM);
    const texts = heap.out + OFFERS_ROOM;
    const count = heap.c.cubby_suggest(session, speaker, at, size, heap.out, k, texts, TEXT_ROOM);
    const offers = [];
    for (let field = 0; field < 4 * checked(count); field += 4) {
      const kept = heap.field(field + 2);
      offers.push({
        text: heap.text(texts + heap.field(field), heap.field(field + 1)),
        start: size === draft.length ? kept : heap.text(at, kept).length,
        probability: heap.field(field + 3) / CERTAIN,
      });
    }
    return offers;
  }

  complete(draft = "", options = {}) {
    return this.ghost(draft, options).text;
  }

  ghost(draft = "", { confidence = 0.8, role } = {}) {
    demand(confidence >= 0 && confidence <= 1, "confidence is 0 to 1");
    const heap = this.#heap;
    const call = this[OPEN](draft, role, OFFERS_ROOM + TEXT_ROOM);
    const [least, text] = [Math.round(1e6 * confidence), heap.out + OFFERS_ROOM];
    checked(heap.c.cubby_complete(...call, least, heap.out, text, TEXT_ROOM));
    return { text: heap.text(text, heap.field(1)), probability: heap.field(3) / CERTAIN };
  }

  letters(draft = "", { role } = {}) {
    const heap = this.#heap;
    const call = this[OPEN](draft, role, 16 * MOST_LETTERS);
    const length = checked(heap.c.cubby_letters(...call, heap.out, MOST_LETTERS));
    return new Map(
      Array.from({ length }, (_, at) => {
        const code = heap.field(2 * at);
        const letter = code === END_OF_MESSAGE ? "" : String.fromCodePoint(code);
        return [letter, heap.field(2 * at + 1) / CERTAIN];
      }),
    );
  }

  votes(draft = "", { role } = {}) {
    const heap = this.#heap;
    const length = heap.c.cubby_model_tokens(heap.model);
    checked(heap.c.cubby_votes(...this[OPEN](draft, role, 8 * length), heap.out, length));
    return Float64Array.from({ length }, (_, at) => heap.field(at));
  }

  /** Brings its block up to date, and gives the arguments that every call begins with. */
  [OPEN](draft, role, room) {
    const heap = this.#heap;
    const { c, model } = heap;
    const profile = this.#profile?.[OPEN]();
    let block = heap.lentTo(this);
    if (!block) {
      block = heap.lend(this, c.cubby_session_size(model));
      checked(c.cubby_session_open(block.at, block.size, model));
      block.read = 0;
    }
    if (block.profile !== profile) checked(c.cubby_session_attach(block.at, profile.at));
    block.profile = profile;
    for (; block.read < this.#messages.length; block.read++) {
      const [speaker, text] = this.#messages[block.read];
      checked(c.cubby_session_add(block.at, speaker, ...heap.pass(text)));
    }
    return [block.at, roleNumber(role), ...heap.pass(draft, room)];
  }
}

const RECORD = /[^\x08]*\x08/g;
const MESSAGE = /([\x01-\x04]) ?([^\x01-\x08]*)/g;
const PHRASE = /^[\x05\x06]/; // opens the record of one that is blocked or approved
const SAYS_SOMETHING = /[\p{L}\p{N}\p{So}]/u;
// Scripts that leave no space between words.
const UNSPACED = "Han Hira Kana Thai Laoo Khmr Mymr Tale Talu Lana Tavt Ahom"
  .replace(/(\w+) ?/g, "\\p{sc=$1}")
  .concat("ー");
const IN_WORD = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const BOUNDARY = `(?:(?<!${IN_WORD})|(?!${IN_WORD}))`;
const recordRoom = (text, messages) => 3 * text.length + 2 * messages + 16;
const folded = (record) => record.slice(1).toLowerCase().replaceAll("’", "'");

/** In either normal form, with either apostrophe, and with any gap. `documents` shows one as `…`. */
const pattern = (phrase) =>
  [phrase, phrase.normalize(), phrase.normalize("NFD")]
    .map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
    .join("|")
    .replace(/\s+/g, "\\s+")
    .replace(/(\\s\+)?…/g, "(?:$&|\x07)")
    .replace(/['’]/g, "['’]");

class Profile {
  #records;
  #maxSize;

  constructor(heap, records, maxSize) {
    this[HEAP] = heap;
    this.#maxSize = maxSize;
    this.records = records ?? ""; // as storage gives on a first visit
  }

  get records() {
    return this.#records;
  }

  /** A last record with no end was cut short, and would spoil the next. */
  set records(records) {
    const complete = checkedText(records).slice(0, records.lastIndexOf("\x08") + 1);
    if (complete === this.#records) return;
    const old = this.#records;
    this.#records = complete;
    try {
      this.#open();
    } catch (error) {
      this.#records = old;
      this[HEAP].reclaim(this);
      throw error;
    }
  }

  learn(document, { role, conversation } = {}) {
    if (Array.isArray(document)) return this.#keep(this.#teachChat(document, conversation));
    return this.#keep(this.#teach("learn", document, roleNumber(role)));
  }

  block(...phrases) {
    for (const phrase of phrases) this.#list(this.#teach("block", phrase));
  }

  approve(...phrases) {
    for (const phrase of phrases) this.#list(this.#teach("approve", phrase));
  }

  forget(text) {
    const phrase = checkedText(text)
      .replace(/[\0-\x08]/g, " ")
      .trim();
    demand(phrase, "the text is blank");
    // Learning shows how the text would stand in a record, with its identifiers withheld.
    const asLearned = this.#teach("learn", phrase, 0).slice(1, -1).trim();
    this[HEAP].reclaim(this);
    const said = [phrase, asLearned].filter(Boolean).map(pattern).join("|");
    const mention = RegExp(` ?${BOUNDARY}(?:${said})${BOUNDARY}`, "giu");
    let places = 0;
    this.#records = this.#records.replace(/(\d*)([^\x08]*)\x08/g, (record, conversation, body) => {
      const rest = body.replace(mention, () => (places++, "\x07"));
      if (rest === body) return record;
      return PHRASE.test(body) || !SAYS_SOMETHING.test(rest) ? "" : `${conversation}${rest}\x08`;
    });
    return places;
  }

  clear() {
    this.records = "";
  }

  documents() {
    const records = this.#records.replaceAll("\x07", " …").match(RECORD) ?? [];
    return records.flatMap((record) => {
      const chat = Array.from(record.matchAll(MESSAGE), ([, mark, content]) => {
        return { role: ROLES[mark.charCodeAt(0) - 1], content };
      });
      return /^\d/.test(record) ? [chat] : chat.map(({ content }) => content);
    });
  }

  [OPEN]() {
    return this[HEAP].lentTo(this) ?? this.#open();
  }

  #open(size) {
    const heap = this[HEAP];
    const { c, model } = heap;
    const [records, length] = heap.pass(this.#records);
    const block = heap.lend(this, size ?? c.cubby_profile_size(model, length));
    checked(c.cubby_profile_open(block.at, block.size, model, records, length));
    return this.#grown(block);
  }

  #grown(block) {
    const wanted = this[HEAP].c.cubby_profile_wants(block.at);
    return wanted ? this.#open(wanted) : block;
  }

  /** Gives the record that the call wrote. */
  #teach(call, text, ...role) {
    const heap = this[HEAP];
    const [{ at }, room] = [this[OPEN](), recordRoom(checkedText(text), 1)];
    const size = heap.c[`cubby_${call}`](at, ...role, ...heap.pass(text, room), heap.out, room);
    return heap.text(heap.out, checked(size));
  }

  /** At `out` stand the roles, then the sizes, then the record. */
  #teachChat(messages, conversation) {
    const [heap, count] = [this[HEAP], messages.length];
    const texts = messages.map((message) => encoder.encode(checkedText(message?.content)));
    const roles = messages.map(({ role = null }) => roleNumber(role));
    const joined = texts.map((text) => decoder.decode(text)).join("");
    const chat = [this[OPEN]().at, whole("a chat's conversation", conversation, 2 ** 30 - 1)];
    const room = recordRoom(joined, count);
    const text = heap.pass(joined, 8 * count + room);
    const [sizes, record] = [heap.out + 4 * count, heap.out + 8 * count];
    new Int32Array(heap.bytes.buffer, heap.out).set([
      ...roles,
      ...texts.map((each) => each.length),
    ]);
    const size = heap.c.cubby_learn_chat(...chat, heap.out, sizes, count, ...text, record, room);
    return heap.text(record, checked(size));
  }

  /** Past its size, the oldest tenth goes at once, as the rest must be read again. Phrases stay. */
  #keep(record) {
    let excess = this.#records.length + record.length - this.#maxSize;
    if (excess > 0) {
      excess += this.#maxSize / 10;
      this.#drop((old) => excess > 0 && !PHRASE.test(old) && ((excess -= old.length), true));
    }
    this.#records += record;
    this.#grown(this[OPEN]());
    return record;
  }

  /** In place of any other record of that phrase. */
  #list(record) {
    this.#drop((old) => PHRASE.test(old) && folded(old) === folded(record));
    this.#keep(record);
  }

  #drop(isDropped) {
    const rest = this.#records.replace(RECORD, (record) => (isDropped(record) ? "" : record));
    if (rest !== this.#records) this[HEAP].reclaim(this);
    this.#records = rest;
  }
}
