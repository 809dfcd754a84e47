// As replay.c, over the exports of cubbylm.wasm. It runs in Node and in a browser.
const [ROOM, TEXT_ROOM, MOST_LETTERS, MOST_TOKENS] = [1 << 22, 66560, 4096, 1 << 16];

export async function replay(wasm, file, script) {
  const { exports: c } = (await WebAssembly.instantiate(wasm)).instance;
  let end = c.__heap_base.value;
  const take = (size) => {
    const start = (end + 7) & -8;
    end = start + size;
    c.memory.grow(Math.max(0, Math.ceil((end - c.memory.buffer.byteLength) / 65536)));
    return start;
  };
  const view = (Kind, at, count) => new Kind(c.memory.buffer, at, count);
  const checked = (result) => {
    if (result < 0) throw new Error(`status ${result}`);
    return result;
  };
  const hex = (at, size) =>
    " x" + Array.from(view(Uint8Array, at, size), (byte) => byte.toString(16).padStart(2, 0)).join("");

  const [bytes, model] = [take(file.length), take(c.cubby_model_size())];
  view(Uint8Array, bytes).set(file);
  checked(c.cubby_model_open(model, c.cubby_model_size(), bytes, file.length));
  const session = take(c.cubby_session_size(model));
  checked(c.cubby_session_open(session, c.cubby_session_size(model), model));
  const [texts, records, found, out, roles, sizes] = [ROOM, ROOM, ROOM, ROOM, ROOM, ROOM].map(take);
  const profile = take(0);
  let stored = 0;

  const offers = (count) =>
    Array.from({ length: checked(count) }, (_, at) => {
      const [offset, size, start, chance] = Array.from(view(BigInt64Array, out + 32 * at, 4), Number);
      return `${hex(found + offset, size)} ${start} ${chance}`;
    }).join("");
  const digest = (count) => {
    const words = view(Int32Array, out, 2 * checked(count));
    return ` ${count} ${words.reduce((sum, word, at) => (sum + Math.imul(word, 2 * at + 1)) >>> 0, 0)}`;
  };
  const load = (size) => {
    for (; size; size = checked(c.cubby_profile_wants(profile))) {
      end = profile;
      checked(c.cubby_profile_open(take(size), size, model, records, stored));
    }
    checked(c.cubby_session_attach(session, profile));
    return "";
  };
  const keep = (size) => {
    stored += checked(size);
    return hex(records + stored - size, size) + load(c.cubby_profile_wants(profile));
  };

  return script.trimEnd().split("\n").map((line) => {
    const [call, given, ...words] = line.split(" ");
    const [number, role, count] = [Number(given), Number(words[0]), words.length / 2];
    let size = 0;
    for (let at = 0; at < count; at++) {
      const text = (words[2 * at + 1].slice(1).match(/../g) ?? []).map((pair) => parseInt(pair, 16));
      view(Uint8Array, texts + size).set(text);
      [view(Int32Array, roles)[at], view(Int32Array, sizes)[at]] = [words[2 * at], text.length];
      size += text.length;
    }
    const [draft, record] = [[session, role, texts, size], [records + stored, ROOM - stored]];
    const result = {
      reset: () => checked(c.cubby_session_reset(session)),
      detach: () => checked(c.cubby_session_attach(session, 0)),
      load: () => load(c.cubby_profile_size(model, (stored = number))),
      add: () => checked(c.cubby_session_add(...draft)),
      learn: () => keep(c.cubby_learn(profile, role, texts, size, ...record)),
      chat: () => keep(c.cubby_learn_chat(profile, number, roles, sizes, count, texts, size, ...record)),
      block: () => keep(c.cubby_block(profile, texts, size, ...record)),
      approve: () => keep(c.cubby_approve(profile, texts, size, ...record)),
      suggest: () => offers(c.cubby_suggest(...draft, out, number, found, TEXT_ROOM)),
      complete: () => offers(c.cubby_complete(...draft, number, out, found, TEXT_ROOM)),
      letters: () => digest(2 * c.cubby_letters(...draft, out, MOST_LETTERS)),
      votes: () => digest(c.cubby_votes(...draft, out, MOST_TOKENS)),
      score: () => digest(checked(c.cubby_score(...draft, out)) + 5),
    }[call]();
    return `${call}${result || ""}\n`;
  }).join("");
}
