"use strict";

/**
 * Times are in microseconds. A position is an index of `Run.classes`.
 * @typedef {[activity: string, position: ?number, start: number, length: number]} Span
 * @typedef {{name: string, spans: Span[]}} Track
 * @typedef {{id: number, parent: ?number, name: string, class: ?string, state: string, kept_by: string[]}} Loader
 * @typedef {{location: string, used: number, total: ?number, services: number, resources: number}} Jar
 * @typedef {{name: string, loader: ?number, jar: ?number, initializer?: [number, number], rows: Array<Array<?number>>}} Life
 * @typedef {{topic: string, headline: string, rows: Array<{label: string, text: string}>}} Note
 * @typedef {{duration: number, loaders: Loader[], jars: Jar[], classes: Life[], threads: Track[], findings: Note[], texts: string[]}} Run
 */

/** A time in the unit that suits it. @param {number} micros @returns {string} */
function formatTime(micros) {
  if (micros >= 1e6) return `${(micros / 1e6).toFixed(2)} s`;
  return `${(micros / 1e3).toFixed(micros >= 1e5 ? 0 : micros >= 1e4 ? 1 : 2)} ms`;
}

/** A flame chart with a track for each thread. It paints at most one bar for each pixel of a row. */
class Timeline {
  static ROW = 14;
  static AXIS = 20;
  static TITLE = 18;
  /** Deeper spans, and later threads, would make the canvas too tall to paint. */
  static MAX_DEPTH = 24;
  static MAX_HEIGHT = 12000;
  static SHORTEST_VIEW = 10;
  /** A pointer that moves no more pixels than this has clicked. */
  static SLOP = 4;

  /**
   * @param {HTMLElement} frame Scrolls, and holds the canvas of the axis and that of the tracks.
   * @param {HTMLElement} tip
   * @param {Run} run
   * @param {(position: number) => void} onPick
   */
  constructor(frame, tip, run, onPick) {
    const [axis, canvas] = frame.querySelectorAll("canvas");
    const duration = Math.max(run.duration, Timeline.SHORTEST_VIEW);
    Object.assign(this, { frame, axis, canvas, tip, run, onPick, duration, from: 0, to: duration });
    /** By id, where each pointer that is down was last seen. @type {Map<number, number>} */
    this.pointers = new Map();
    /** Where a gesture began, and the end of the range that it selects, if it does. @type {?{start: number, end: ?number, hasMoved: boolean}} */
    this.gesture = null;
    /** The span that the keyboard is on. @type {?Span} */
    this.cursor = null;
    /** @type {?number} */
    this.picked = null;
    this.layOut();
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.release(event);
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.addEventListener("wheel", (event) => this.roll(event), { passive: false });
    frame.onkeydown = (event) => this.key(event);
    frame.onblur = () => (tip.hidden = true);
    new ResizeObserver(() => this.draw()).observe(frame);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  /** Sorts the spans into rows, by how many others each is within. */
  layOut() {
    [this.rows, this.titles, this.height] = [[], [], 0];
    const busiestFirst = this.run.threads.slice().sort((a, b) => b.spans.length - a.spans.length);
    for (const [position, thread] of busiestFirst.entries()) {
      const isFull = this.height > Timeline.MAX_HEIGHT;
      const text = isFull ? `and ${this.run.threads.length - position} more threads` : thread.name;
      this.titles.push({ text, top: this.height });
      this.height += Timeline.TITLE;
      if (isFull) break;
      const [ends, rows] = [[], []];
      for (const span of thread.spans) {
        const [, , start, length] = span;
        while (ends.length && ends.at(-1) <= start) ends.pop();
        if (ends.length < Timeline.MAX_DEPTH) (rows[ends.length] ??= []).push(span);
        ends.push(start + length);
      }
      for (const spans of rows) {
        this.rows.push({ spans, top: this.height });
        this.height += Timeline.ROW;
      }
      this.height += 4;
    }
  }

  /** @param {number} time @returns {number} */
  x(time) {
    return ((time - this.from) / (this.to - this.from)) * this.canvas.clientWidth;
  }

  /** @param {number} x @returns {number} */
  time(x) {
    return this.from + (x / this.canvas.clientWidth) * (this.to - this.from);
  }

  /** Shows that stretch of time, or the nearest that the run has. @param {number} from @param {number} length */
  show(from, length) {
    const shown = Math.min(Math.max(length, Timeline.SHORTEST_VIEW), this.duration);
    this.from = Math.min(Math.max(from, 0), this.duration - shown);
    this.to = this.from + shown;
    this.draw();
  }

  /** @param {number} pixels How far the view moves to the right. */
  pan(pixels) {
    this.show(this.time(pixels), this.to - this.from);
  }

  /** @param {number} factor Above 1 it shows less. @param {number} x The pixel that stays where it is. */
  zoom(factor, x = this.canvas.clientWidth / 2) {
    this.show(this.time(x) - (this.time(x) - this.from) / factor, (this.to - this.from) / factor);
  }

  showAll() {
    this.show(0, this.duration);
  }

  /** @param {?number} position */
  highlight(position) {
    this.picked = position;
    this.draw();
  }

  /** @param {Span} span @returns {string} */
  nameOf([, position]) {
    return this.run.classes[position]?.name ?? "a class that was not defined";
  }

  /** @param {PointerEvent} event @returns {Span | undefined} */
  spanAt({ offsetX, offsetY }) {
    const row = this.rows.find(({ top }) => top <= offsetY && offsetY < top + Timeline.ROW);
    return row?.spans.find(([, , start, length]) => this.x(start) - 1 <= offsetX && offsetX <= this.x(start + length) + 1);
  }

  /** @param {Span} span @param {number} left @param {number} top In the window. */
  describe(span, left, top) {
    this.tip.textContent = `${span[0]} ${this.nameOf(span)}\n${formatTime(span[3])}, at ${formatTime(span[2])}`;
    Object.assign(this.tip.style, { left: `${Math.max(0, Math.min(left + 12, innerWidth - 480))}px`, top: `${top + 16}px` });
    this.tip.hidden = false;
  }

  /** @param {PointerEvent} event */
  press({ pointerId, pointerType, offsetX, shiftKey }) {
    this.pointers.set(pointerId, offsetX);
    this.gesture = { start: offsetX, end: shiftKey ? offsetX : null, hasMoved: this.pointers.size > 1 };
    // A finger is captured already.
    if (pointerType === "mouse") this.canvas.setPointerCapture(pointerId);
  }

  /** One pointer pans, or with Shift selects a range. Two pinch. @param {PointerEvent} event */
  move(event) {
    const { pointerId, offsetX } = event;
    this.tip.hidden = true;
    if (!this.pointers.has(pointerId)) {
      const span = this.spanAt(event);
      return span && this.describe(span, event.clientX, event.clientY);
    }
    this.gesture.hasMoved ||= Math.abs(offsetX - this.gesture.start) > Timeline.SLOP;
    if (!this.gesture.hasMoved) return;
    const [before, other] = [this.pointers.get(pointerId), [...this.pointers].find(([id]) => id !== pointerId)?.[1]];
    this.pointers.set(pointerId, offsetX);
    if (other != null) this.zoom(Math.max(Math.abs(offsetX - other), 20) / Math.max(Math.abs(before - other), 20), other);
    else if (this.gesture.end == null) this.pan(before - offsetX);
    else {
      this.gesture.end = offsetX;
      this.draw();
    }
  }

  /** @param {PointerEvent} event */
  release(event) {
    if (!this.pointers.delete(event.pointerId) || this.pointers.size) return;
    const { start, end, hasMoved } = this.gesture;
    this.gesture = null;
    if (hasMoved && end != null) return this.show(this.time(Math.min(start, end)), Math.abs(this.time(end) - this.time(start)));
    const span = !hasMoved && event.type === "pointerup" && this.spanAt(event);
    if (span) this.pick((this.cursor = span));
  }

  /** @param {?Span} span */
  pick(span) {
    if (span?.[1] != null) this.onPick(span[1]);
  }

  /** A plain wheel scrolls the tracks. A touchpad's pinch comes as a wheel with Ctrl. @param {WheelEvent} event */
  roll(event) {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (event.ctrlKey || event.metaKey) this.zoom(2 ** (-event.deltaY / 200), event.offsetX);
    else if (sideways) this.pan(sideways);
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    const stride = this.canvas.clientWidth / 5;
    const sideways = (way) => (event.shiftKey ? this.pan(way * stride) : this.step(way, 0));
    const action = {
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      ArrowUp: () => this.step(0, -1),
      ArrowDown: () => this.step(0, 1),
      "+": () => this.zoom(2, this.cursorX()),
      "=": () => this.zoom(2, this.cursorX()),
      "-": () => this.zoom(0.5, this.cursorX()),
      0: () => this.showAll(),
      Enter: () => this.pick(this.cursor),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  /** The middle of the cursor's span, if that is in view. @returns {number | undefined} */
  cursorX() {
    const x = this.cursor ? this.x(this.cursor[2] + this.cursor[3] / 2) : -1;
    return x >= 0 && x <= this.canvas.clientWidth ? x : undefined;
  }

  /** Moves the cursor by spans along its row, or by rows, and brings it into view. @param {number} along @param {number} down */
  step(along, down) {
    const current = this.rows.findIndex(({ spans }) => spans.includes(this.cursor));
    const row = this.rows[current < 0 ? 0 : current + down];
    if (!row) return;
    const time = this.cursor?.[2] ?? this.from;
    const nearest = () => row.spans.find(([, , start, length]) => start + length >= time) ?? row.spans.at(-1);
    this.cursor = current < 0 || down ? nearest() : (row.spans[row.spans.indexOf(this.cursor) + along] ?? this.cursor);
    const [[, , start, length], shown] = [this.cursor, this.to - this.from];
    this.show(start > this.to || start + length < this.from ? start - shown / 2 : this.from, shown);
    const lowest = row.top + Timeline.AXIS + Timeline.ROW - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(Math.max(this.frame.scrollTop, lowest), Math.max(row.top - Timeline.TITLE, 0));
    const { left, top } = this.canvas.getBoundingClientRect();
    this.describe(this.cursor, left + Math.max(this.x(start), 0), top + row.top);
  }

  /** Sizes and clears a canvas. @param {HTMLCanvasElement} canvas @param {number} height @returns {CanvasRenderingContext2D} */
  penFor(canvas, height) {
    const scale = Math.min(devicePixelRatio, 2);
    [canvas.width, canvas.height, canvas.style.height] = [canvas.clientWidth * scale, height * scale, `${height}px`];
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    return pen;
  }

  draw() {
    const [pen, style] = [this.penFor(this.canvas, this.height), getComputedStyle(this.canvas)];
    const names = ["line", "faint", "ink", "load", "define", "verify", "initialize"];
    const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.drawAxis(pen, colours);
    pen.fillStyle = colours.ink;
    this.titles.forEach(({ text, top }) => pen.fillText(text, 0, top + 12));
    const width = this.canvas.clientWidth;
    this.rows.forEach((row) => this.drawRow(pen, row, width, colours));
    if (this.gesture?.end != null) {
      pen.fillStyle = "#3d74d833";
      pen.fillRect(this.gesture.start, 0, this.gesture.end - this.gesture.start, this.height);
    }
  }

  /** @param {CanvasRenderingContext2D} pen That of the tracks. @param {Record<string, string>} colours */
  drawAxis(pen, colours) {
    const labels = this.penFor(this.axis, Timeline.AXIS);
    const rough = (this.to - this.from) / Math.max(this.canvas.clientWidth / 110, 2);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((multiple) => unit * multiple >= rough);
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      pen.fillStyle = labels.fillStyle = colours.line;
      [pen, labels].forEach((it) => it.fillRect(Math.round(this.x(time)), 0, 1, this.height));
      labels.fillStyle = colours.faint;
      labels.fillText(`${(time / 1e3).toLocaleString("en")} ms`, this.x(time) + 4, 11);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {{spans: Span[], top: number}} row
   * @param {number} width
   * @param {Record<string, string>} colours
   */
  drawRow(pen, { spans, top }, width, colours) {
    const scale = width / (this.to - this.from);
    let painted = -1;
    for (const span of spans) {
      const [activity, position, start, length] = span;
      const [left, right] = [Math.max((start - this.from) * scale, 0), Math.min((start + length - this.from) * scale, width)];
      const isMarked = span === this.cursor || (position != null && position === this.picked);
      if (right < left || (right < painted && !isMarked)) continue;
      const size = Math.max(right - left - 0.5, isMarked ? 2 : 1);
      painted = left + size;
      pen.fillStyle = colours[activity];
      pen.fillRect(left, top, size, Timeline.ROW - 1);
      if (isMarked) {
        pen.strokeStyle = colours.ink;
        pen.strokeRect(left, top, size, Timeline.ROW - 1);
      }
      if (size > 34) {
        const [name, room] = [this.nameOf(span).split(".").at(-1), Math.floor((size - 6) / 6.2)];
        pen.fillStyle = "#fff";
        pen.fillText(name.length > room ? `…${name.slice(1 - room)}` : name, left + 3, top + 10.5, size - 6);
      }
    }
  }
}
