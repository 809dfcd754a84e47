// Ghost text and suggestions for any <textarea>. It has no dependency and needs no style sheet.

/**
 * `source(before)` is given the text before the caret. It resolves to
 * `{completion, suggestions: [{text, start}]}`, where `start` counts code points.
 *
 * Options: `list` is the element that holds the suggestions' buttons, `render(suggestion, place)`
 * gives a button's children, and `onchange({offer, savings})` is called when either changes.
 */
export const attach = (textarea, source, options) => new TextBox(textarea, source, options);

const NO_OFFER = { completion: "", suggestions: [] };
const PAUSE = 600; // milliseconds of rest before a screen reader is told of an offer

// Marks that stand against the word before them, and those of them that French sets apart.
const CLOSING = /^[.,!?:;…)\]}’”%\n]/;
const SPACED_IN_FRENCH = /^[!?:;%]/;
// A mark that began something after all: ".NET", "./run", "!=", ":)".
const OPENING = /^(?:[.!?][\p{L}\p{N}=/]|[:;][-()=\p{L}])/u;
// Scripts that leave no space between words, and their marks.
const UNSPACED = "Han Hira Kana Thai Laoo Khmr Mymr Tale Talu Lana Tavt Ahom"
  .replace(/(\w+) ?/g, "\\p{sc=$1}")
  .concat("ー\u3000-\u303f\uff01-\uff65");
const TAKES_NO_SPACE = RegExp(String.raw`[\s\p{Ps}\p{Sc}/@#${UNSPACED}-]$`, "u");

class TextBox {
  #area;
  #source;
  #options;
  #ghost;
  #tally;
  #list;
  #status;
  #listening = new AbortController();
  #offer = NO_OFFER;
  #asked = null; // the text last asked about
  #wanted = null; // the text that the source is to be asked about next
  #asking = null;
  #addedSpace = null; // the text around it, until typing has settled whether it stays
  #announcement;
  #isComposing = false;
  #isDismissed = false;
  #isWriting = false;

  constructor(area, source, options = {}) {
    this.#area = area;
    this.#source = source;
    this.#options = options;
    this.#tally = new Tally(area.value);
    const { signal } = this.#listening;
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal });

    this.#list = options.list ?? styled("div", { display: "flex", flexWrap: "wrap", gap: ".4em" });
    this.#list.role = "group";
    this.#list.ariaLabel ??= "Suggestions";
    this.#status = styled("span", UNSEEN, { role: "status" });
    // Whatever is inside a label becomes part of the field's name.
    (area.closest("label") ?? area).after(this.#status, ...(options.list ? [] : [this.#list]));
    area.ariaAutoComplete = "both";
    this.#ghost = new Ghost(area, signal);

    on(area, "input", (event) => this.#isWriting || this.#edited(event.inputType));
    on(area, "keydown", (event) => this.#pressed(event));
    on(area, "compositionstart", () => (this.#isComposing = true));
    on(area, "compositionend", () => {
      this.#isComposing = false;
      this.#edited("insertCompositionText");
    });
    on(area, "focus", () => this.#follow());
    on(area.ownerDocument, "selectionchange", () => this.#follow());
    // The event comes before the form's values change, and no other follows.
    on(area.getRootNode(), "reset", ({ target }) => {
      if (target === area.form) setTimeout(() => signal.aborted || this.#restart());
    });
    on(this.#ghost.span, "click", () => this.#take(() => this.#forTab()));
    // Focus stays in the box, so that a phone's keyboard stays open.
    for (const part of [this.#list, this.#ghost.span]) {
      on(part, "mousedown", (event) => event.preventDefault());
    }
    this.refresh();
  }

  /** `saved` is how many fewer keys the text took than the `total` that typing it would. */
  get savings() {
    return this.#tally.savings();
  }

  /** Asks the source again. Call it after setting the value, or when the source knows more. */
  refresh() {
    this.#asked = null;
    this.#follow();
  }

  detach() {
    this.#listening.abort();
    this.#wanted = null;
    clearTimeout(this.#announcement);
    this.#status.remove();
    this.#area.ariaAutoComplete = null;
    if (this.#options.list) this.#list.replaceChildren();
    else this.#list.remove();
  }

  #restart() {
    this.#isDismissed = false;
    this.#show(NO_OFFER);
    this.refresh();
  }

  /** How many more UTF-16 units `maxlength` allows. */
  #room() {
    const { maxLength, value } = this.#area;
    return maxLength < 0 ? Infinity : maxLength - value.length;
  }

  /** The text before the caret, or null where nothing can be inserted. */
  #before() {
    const { value, selectionStart, selectionEnd, readOnly } = this.#area;
    const isClosed = readOnly || selectionStart !== selectionEnd || this.#room() <= 0;
    return isClosed ? null : value.slice(0, selectionStart);
  }

  #edited(inputType = "") {
    this.#tally.edit(this.#area.value, this.#area.selectionEnd, inputType);
    if (!TYPING.test(inputType)) this.#addedSpace = null;
    if (this.#addedSpace && !this.#isComposing) this.#settleSpace();
    this.#isDismissed = false;
    this.#follow();
  }

  #follow() {
    if (this.#area.value !== this.#tally.text) {
      this.#tally.edit(this.#area.value, this.#area.selectionEnd, ""); // the page set it
      this.#addedSpace = null;
    }
    const before = this.#before();
    if (before === null) {
      this.#asked = null;
      this.#show(NO_OFFER);
    } else if (before !== this.#asked) {
      this.#asked = before;
      this.#wanted = before;
      this.#asking ??= this.#ask();
    }
    this.#draw();
  }

  /** One question at a time, so that a slow source skips drafts and never falls behind. */
  async #ask() {
    while (this.#wanted !== null) {
      const before = this.#wanted;
      this.#wanted = null;
      const answer = await Promise.resolve(before).then(this.#source).catch(reportError);
      if (this.#listening.signal.aborted) return;
      if (this.#wanted === null && before === this.#before()) {
        this.#show(this.#fitted({ ...NO_OFFER, ...answer, before }));
        this.#draw();
      }
    }
    this.#asking = null;
  }

  /** Without the suggestions, and the completion's last words, that there is no room for. */
  #fitted(offer) {
    const words = offer.completion?.match(/\s*\S+/g) ?? [];
    while (words.join("").length > this.#room()) words.pop();
    const suggestions = offer.suggestions.filter((suggestion) => {
      const { growth } = this.#planned(offer.before, suggestion);
      return growth <= this.#room() && (growth || this.#room() > 1);
    });
    return { ...offer, completion: words.join(""), suggestions };
  }

  #show(offer) {
    this.#offer = offer;
    const buttons = this.#list.children;
    while (buttons.length > offer.suggestions.length) this.#list.lastElementChild.remove();
    offer.suggestions.forEach((suggestion, place) => {
      const button =
        buttons[place] ??
        this.#list.appendChild(styled("button", {}, { type: "button", className: "suggestion" }));
      if (this.#options.render) button.replaceChildren(...this.#options.render(suggestion, place));
      else setText(button, suggestion.text);
      const isSame = ({ text }) => text === suggestion.text;
      button.onclick = () => this.#take(() => this.#offer.suggestions.find(isSame));
    });
  }

  #isCurrent() {
    return this.#wanted === null && this.#offer.before === this.#before();
  }

  #draw() {
    const isShown = this.#isCurrent() && this.#isOffering() && !this.#isComposing;
    this.#ghost.show((isShown && this.#offer.completion) || "");
    clearTimeout(this.#announcement);
    this.#announcement = setTimeout(() => {
      const text = isShown && this.#forTab()?.text;
      setText(this.#status, text ? `Tab: ${text}` : "");
    }, PAUSE);
    this.#options.onchange?.({ offer: this.#offer, savings: this.savings });
  }

  #pressed(event) {
    const { key, code, altKey, ctrlKey, metaKey, shiftKey } = event;
    if (event.isComposing || ctrlKey || metaKey || shiftKey) return;
    this.#follow(); // a key can arrive before the news that the caret has moved
    // Some Mac layouts type these characters with Option and a digit.
    const place = altKey && !"#@|[]{}".includes(key) ? /^Digit([1-9])$/.exec(code)?.[1] - 1 : NaN;
    if (key === "Escape") {
      this.#isDismissed = true;
      this.#draw();
    } else if (this.#offer.suggestions[place]) {
      event.preventDefault();
      this.#take(() => this.#offer.suggestions[place]);
    } else if (key === "Tab" && !altKey && this.#isOffering() && (this.#asking || this.#forTab())) {
      event.preventDefault();
      this.#take(() => this.#forTab());
    }
  }

  /** In an empty box, and after Escape, Tab must move the focus as it always does. */
  #isOffering() {
    return this.#before() && !this.#isDismissed;
  }

  /** The ghost text as a suggestion for its whole first word, or else the first suggestion. */
  #forTab() {
    const rest = this.#ghost.span.textContent;
    if (!rest) return this.#offer.suggestions[0];
    const { before } = this.#offer;
    const begun = before.slice(-40).match(/[\p{L}\p{N}]*$/u)[0];
    return { text: begun + rest, start: [...before].length - [...begun].length };
  }

  /** Accepts what `choose` finds in the offer, once that has caught up with the typing. */
  async #take(choose) {
    const area = this.#area;
    const before = this.#before();
    if (this.#isComposing) area.blur(); // commits the composition
    area.focus();
    if (this.#asking) await this.#asking;
    const isUnmoved = before === this.#before() && area.matches(":focus") && this.#isCurrent();
    const chosen = isUnmoved && choose();
    if (chosen) this.#accept(before, chosen);
  }

  /** What accepting a suggestion would replace, and what would stand around it. */
  #planned(before, { text, start }) {
    const { value } = this.#area;
    const from = [...before].slice(0, start).join("").length;
    // With the caret inside the very word that is offered, the word is not written twice.
    const word = value.slice(from).match(/^[\p{L}\p{N}]*/u)[0];
    const isInside = from < before.length && word === text;
    const end = Math.max(before.length, isInside ? from + word.length : 0);
    const [head, tail] = [value.slice(0, from) + text, value.slice(end)];
    const growth = text.length - (end - from);
    // A space in the last place could not give way, as nothing more can be typed.
    const isSpaced =
      !TAKES_NO_SPACE.test(text) && !/^[ \t.,!?:;…)\]}]/.test(tail) && growth + 1 < this.#room();
    return { from, end, head, tail, growth, isSpaced };
  }

  #accept(before, suggestion) {
    const [{ value }, { text }] = [this.#area, suggestion];
    const { from, end, head, tail, isSpaced } = this.#planned(before, suggestion);
    const whole = isSpaced ? `${text} ` : text;
    const kept = whole.startsWith(value.slice(from, end)) ? end - from : 0;
    this.#write(from + kept, end, whole.slice(kept));
    this.#tally.accept(this.#area.value, end);
    this.#addedSpace = isSpaced ? { head, tail, gaveWay: false } : null;
    this.#follow();
  }

  /** The space added after a word gives way to a typed space or mark. No other space ever does. */
  #settleSpace() {
    const { head, tail, gaveWay } = this.#addedSpace;
    const { value, selectionEnd: caret } = this.#area;
    const at = head.length;
    const typed = value.slice(gaveWay ? at : at + 1, caret);
    this.#addedSpace = null;
    if (!typed || !value.startsWith(head) || value.slice(caret) !== tail) return; // typed elsewhere
    if (gaveWay) {
      const isNumber = /^\d.\d/.test(value.slice(at - 1, caret));
      if (!OPENING.test(typed) || isNumber || this.#room() < 1) return;
      this.#write(at, caret, ` ${typed}`);
      this.#tally.splice(this.#area.value, at, 0, OFFERED);
    } else if (/^\s/.test(typed) || this.#closes(typed)) {
      this.#write(at, caret, typed);
      this.#tally.splice(this.#area.value, at, 1, "");
      this.#addedSpace = { head, tail, gaveWay: true };
    }
  }

  #closes(typed) {
    const isFrench = this.#area.matches(":lang(fr):not(:lang(fr-CA))");
    if (isFrench && SPACED_IN_FRENCH.test(typed)) return false;
    return CLOSING.test(typed) && !OPENING.test(typed);
  }

  /** `execCommand` is deprecated, but no other way to edit a textarea can be undone. */
  #write(start, end, text) {
    const area = this.#area;
    // Moving the selection ends the run of typing, so that this edit is undone alone.
    const select = (from, to) => {
      area.select();
      area.setSelectionRange(from, to);
    };
    this.#isWriting = true;
    select(start, end);
    if (text) area.ownerDocument.execCommand("insertText", false, text);
    select(area.selectionEnd, area.selectionEnd);
    this.#isWriting = false;
  }
}

// Where a character came from. Pasted text is OTHER: it is neither typed nor saved.
const [TYPED, OFFERED, OTHER] = "to-";
const TYPING = /^insert(Text|CompositionText|FromComposition|LineBreak)$/;
const REMEMBERED = 100; // states that undo and redo can find again

/** Keys saved: the offered characters that still stand, less the keys that took or removed any. */
class Tally {
  text;
  #origins; // one for each UTF-16 unit of the text
  #spent = 0;
  #states = [];

  constructor(text) {
    this.text = text;
    this.#origins = OTHER.repeat(text.length);
  }

  savings() {
    const counts = { [TYPED]: 0, [OFFERED]: 0 };
    for (const { 0: run, index } of this.#origins.matchAll(/t+|o+/g)) {
      counts[run[0]] += [...this.text.slice(index, index + run.length)].length;
    }
    return { saved: counts[OFFERED] - this.#spent, total: counts[TYPED] + counts[OFFERED] };
  }

  /** An edit leaves the caret at its end, which places it among repeated letters. */
  edit(text, caret, inputType) {
    const old = this.text;
    if (text === old) return;
    const shorter = Math.min(old.length, text.length);
    let [head, tail] = [0, 0];
    const mostTail = Math.min(shorter, text.length - caret);
    while (tail < mostTail && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    while (head < shorter - tail && old[head] === text[head]) head++;
    const [removed, added] = [old.length - head - tail, text.length - head - tail];
    if (inputType && this.#origins.slice(head, head + removed).includes(OFFERED)) this.#spent++;
    const origin = TYPING.test(inputType) ? TYPED : OTHER;
    const known = inputType.startsWith("history") && this.#states.findLast(([was]) => was === text);
    if (known) this.splice(text, 0, old.length, known[1]);
    else this.splice(text, head, removed, origin.repeat(added));
    if (!text) [this.#spent, this.#states] = [0, []];
  }

  /** The letters that an accepted word took the place of were not saved: only its growth was. */
  accept(text, end) {
    const growth = text.length - this.text.length;
    const lost = Math.max(-growth, 0);
    this.#spent++;
    this.splice(text, end - lost, lost, OFFERED.repeat(growth + lost));
  }

  splice(text, at, removed, origins) {
    this.#states = [...this.#states.slice(-REMEMBERED), [this.text, this.#origins]];
    this.#origins = this.#origins.slice(0, at) + origins + this.#origins.slice(at + removed);
    this.text = text;
  }
}

const UNSEEN = {
  position: "absolute",
  width: "1px",
  height: "1px",
  overflow: "hidden",
  clipPath: "inset(50%)",
};
const MIRRORED = `color direction fontFamily fontFeatureSettings fontKerning fontSize fontStretch
  fontStyle fontVariant fontWeight hyphens letterSpacing lineHeight overflowWrap paddingBottom
  paddingLeft paddingRight paddingTop tabSize textAlign textIndent textRendering textTransform
  unicodeBidi whiteSpace wordBreak wordSpacing`.split(/\s+/);

/** A clear sheet over the textarea. An unseen copy of the text puts the ghost at the caret. */
class Ghost {
  span = styled("span", { opacity: 0.55 }, { className: "ghost" });
  #before = styled("span", { visibility: "hidden" });
  #page = styled("div", { boxSizing: "border-box" });
  #frame = styled("div", { position: "absolute", overflow: "hidden", pointerEvents: "none" });
  #area;
  #completion = "";

  constructor(area, signal) {
    this.#area = area;
    this.#frame.ariaHidden = true;
    // Without the <wbr>, the ghost could pull the word that it finishes on to the next line.
    this.#page.append(this.#before, document.createElement("wbr"), this.span);
    this.#frame.append(this.#page);
    area.after(this.#frame);
    if (matchMedia("(pointer: coarse)").matches) this.span.style.pointerEvents = "auto";

    const redraw = () => this.show(this.#completion);
    const sizes = new ResizeObserver(redraw);
    sizes.observe(area);
    addEventListener("resize", redraw, { signal });
    addEventListener("scroll", redraw, { signal, capture: true });
    for (const type of ["focus", "blur"]) area.addEventListener(type, redraw, { signal });
    signal.addEventListener("abort", () => {
      sizes.disconnect();
      this.#frame.remove();
    });
  }

  /** Shows as many words as fit without covering any text or leaving the box. */
  show(completion) {
    const { value, selectionEnd } = this.#area;
    const after = value.slice(selectionEnd);
    const isShown = completion && this.#area.matches(":focus") && /^ *(\n|$)/.test(after);
    this.#completion = completion;
    this.#frame.style.display = isShown ? "block" : "none";
    setText(this.#before, isShown ? value.slice(0, selectionEnd) : "");
    setText(this.span, isShown ? "\u200b" : ""); // holds the caret's line open
    if (!isShown) return;

    this.#cover();
    const room = Math.max(this.#page.offsetHeight, after.trim() ? 0 : this.#area.clientHeight);
    const words = completion.match(/\s*\S+/g) ?? [];
    do setText(this.span, words.join(""));
    while (this.#page.offsetHeight > room && words.pop());
  }

  #cover() {
    const area = this.#area;
    const style = getComputedStyle(area);
    for (const name of MIRRORED) this.#page.style[name] = style[name];
    this.#page.style.translate = `${-area.scrollLeft}px ${-area.scrollTop}px`;
    Object.assign(this.#frame.style, { left: 0, top: 0, margin: 0, zIndex: style.zIndex });
    const [box, origin] = [area, this.#frame].map((each) => each.getBoundingClientRect());
    Object.assign(this.#frame.style, {
      left: `${box.left + area.clientLeft - origin.left}px`,
      top: `${box.top + area.clientTop - origin.top}px`,
      // `clientWidth` alone is rounded, and half a pixel can move a line's break.
      width: `${box.width - (area.offsetWidth - area.clientWidth)}px`,
      height: `${area.clientHeight}px`,
    });
  }
}

/** In place, since Chromium starts a new undo step whenever any node leaves the page. */
function setText(element, text) {
  const node = element.firstChild ?? element.appendChild(new Text());
  if (node.data !== text) node.data = text;
}

/** Styles set from a script are allowed where a page's policy forbids inline ones. */
function styled(tag, style, properties) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  return made;
}
