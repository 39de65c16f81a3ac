"use strict";

/** A time in microseconds, in the unit that suits it. */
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

  constructor(canvas, tip, run, onPick) {
    Object.assign(this, { canvas, tip, run, from: 0, to: Math.max(run.duration, 1), drag: null, picked: null });
    this.layOut();
    canvas.onpointerdown = (event) => {
      this.drag = [event.offsetX, event.offsetX];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event, onPick);
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.ondblclick = () => this.zoom(0, run.duration);
    new ResizeObserver(() => this.draw()).observe(canvas.parentNode);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  /** Sorts the spans into rows, by how many others each is within. */
  layOut() {
    [this.rows, this.titles, this.height] = [[], [], Timeline.AXIS];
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

  x(time) {
    return ((time - this.from) / (this.to - this.from)) * this.canvas.clientWidth;
  }

  time(x) {
    return this.from + (x / this.canvas.clientWidth) * (this.to - this.from);
  }

  zoom(from, to) {
    [this.from, this.to] = [from, Math.max(to, from + 10)];
    this.draw();
  }

  highlight(position) {
    this.picked = position;
    this.draw();
  }

  nameOf([, position]) {
    return this.run.classes[position]?.name ?? "a class that was not defined";
  }

  spanAt({ offsetX, offsetY }) {
    const row = this.rows.find(({ top }) => top <= offsetY && offsetY < top + Timeline.ROW);
    return row?.spans.find(([, , start, length]) => this.x(start) - 1 <= offsetX && offsetX <= this.x(start + length) + 1);
  }

  move(event) {
    const span = this.drag ? null : this.spanAt(event);
    this.tip.hidden = !span;
    if (this.drag) {
      this.drag[1] = event.offsetX;
      this.draw();
    } else if (span) {
      this.tip.textContent = `${span[0]} ${this.nameOf(span)}\n${formatTime(span[3])}, at ${formatTime(span[2])}`;
      this.tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 480))}px`;
      this.tip.style.top = `${event.clientY + 16}px`;
    }
  }

  release(event, onPick) {
    if (!this.drag) return;
    const [left, right] = this.drag.sort((a, b) => a - b);
    this.drag = null;
    if (right - left > 4) return this.zoom(this.time(left), this.time(right));
    const position = this.spanAt(event)?.[1];
    if (position != null) onPick(position);
  }

  draw() {
    const { canvas, height } = this;
    const [width, scale] = [canvas.clientWidth, Math.min(devicePixelRatio, 2)];
    [canvas.width, canvas.height, canvas.style.height] = [width * scale, height * scale, `${height}px`];
    const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
    const names = ["line", "faint", "ink", "load", "define", "verify", "initialize"];
    const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    pen.scale(scale, scale);
    pen.font = `11px ${style.fontFamily}`;
    this.drawAxis(pen, colours);
    pen.fillStyle = colours.ink;
    this.titles.forEach(({ text, top }) => pen.fillText(text, 0, top + 12));
    this.rows.forEach((row) => this.drawRow(pen, row, width, colours));
    if (this.drag) {
      pen.fillStyle = "#3d74d833";
      pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], height);
    }
  }

  drawAxis(pen, colours) {
    const rough = (this.to - this.from) / 10;
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((multiple) => unit * multiple >= rough);
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      pen.fillStyle = colours.line;
      pen.fillRect(Math.round(this.x(time)), 0, 1, this.height);
      pen.fillStyle = colours.faint;
      pen.fillText(`${(time / 1e3).toLocaleString("en")} ms`, this.x(time) + 4, 11);
    }
  }

  drawRow(pen, { spans, top }, width, colours) {
    let painted = -1;
    for (const span of spans) {
      const [activity, position, start, length] = span;
      const [left, right] = [Math.max(this.x(start), 0), Math.min(this.x(start + length), width)];
      const isPicked = position != null && position === this.picked;
      if (right < left || (right < painted && !isPicked)) continue;
      const size = Math.max(right - left - 0.5, isPicked ? 2 : 1);
      painted = left + size;
      pen.fillStyle = colours[activity];
      pen.fillRect(left, top, size, Timeline.ROW - 1);
      if (isPicked) {
        pen.strokeStyle = colours.ink;
        pen.strokeRect(left, top, size, Timeline.ROW - 1);
      }
      if (size > 34) {
        pen.fillStyle = "#fff";
        pen.fillText(this.nameOf(span).split(".").at(-1).slice(0, (size - 6) / 6.2), left + 3, top + 10.5, size - 6);
      }
    }
  }
}
