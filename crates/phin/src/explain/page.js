
const $ = (id) => document.getElementById(id);
/** @type {[string, string, Run]} */
const [program, jdk, run] = JSON.parse($("data").textContent);
const loaders = new Map(run.loaders.map((loader) => [loader.id, { ...loader, children: [], count: 0 }]));
const number = (count) => count.toLocaleString("en");
const fileName = (location) => (location.startsWith("jrt:") ? location : location.split("/").at(-1));
/** How many entries of a list are made at a time. */
const BATCH = 200;

/**
 * An element. A child that is a string becomes text, and never markup.
 * @param {string} tag @param {string} className @param {...(Node | string | false)} children @returns {HTMLElement}
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

/** @param {HTMLElement} element @param {string} colour @returns {HTMLElement} */
function coloured(element, colour) {
  element.style.setProperty("--colour", `var(--${colour})`);
  return element;
}

/** @param {number} share @param {string} colour @returns {HTMLElement} */
function bar(share, colour) {
  const element = coloured(make("span", "bar"), colour);
  element.style.setProperty("--share", `${share > 0 ? Math.max(100 * share, 3) : 0}%`);
  return element;
}

/** @param {string} name @param {string} title @param {() => void} onclick @param {...(Node | false)} rest @returns {HTMLElement} */
function item(name, title, onclick, ...rest) {
  return Object.assign(make("button", "item", make("span", "name", Object.assign(make("bdi", "", name), { dir: "ltr" })), ...rest), { title, onclick });
}

/**
 * Shows the first entries, and a button for more.
 * @template T @param {HTMLElement} list @param {T[]} entries @param {(entry: T, index: number) => Node} render @param {string} [emptyText]
 */
function fill(list, entries, render, emptyText) {
  const extend = (from) => {
    list.append(...entries.slice(from, from + BATCH).map(render));
    const left = entries.length - from - BATCH;
    if (left <= 0) return;
    const more = make("button", "item more", `Show more of the other ${number(left)}`);
    more.onclick = () => (more.remove(), extend(from + BATCH));
    list.append(more);
  };
  list.replaceChildren(...(entries.length ? [] : [make("p", "empty", emptyText)]));
  extend(0);
}

/** @param {Array<[label: string, text: string, timing?: string]>} entries @returns {HTMLElement} */
function rows(entries) {
  const cells = ([label, text, timing]) => [make("dt", "", label), make("dd", "", text), make("dd", "figure", timing)];
  return make("dl", "rows", ...entries.flatMap(cells));
}

function showTotals() {
  const loaded = run.classes.filter((it) => it.loader != null);
  loaded.forEach((it) => loaders.get(it.loader).count++);
  const initializing = loaded.reduce((sum, it) => sum + (it.initializer?.[1] ?? 0), 0);
  const totals = [
    ["run time", formatTime(run.duration)],
    ["in initializers", formatTime(initializing)],
    ["classes", number(loaded.length)],
    ["loaders", number(loaders.size)],
    ["findings", number(run.findings.length)],
  ];
  $("totals").append(...totals.map(([label, value]) => make("div", "", make("dt", "", label), make("dd", "", value))));
  $("legend").append(...["load", "verify", "initialize"].map((name) => coloured(make("span", "", name), name)));
  [document.title, $("program").textContent, $("jdk").textContent] = [`${program}: phin report`, program, `on JDK ${jdk}`];
}

function showLoaders() {
  const [ordered, pending] = [[], []];
  for (const loader of loaders.values()) (loaders.get(loader.parent)?.children ?? pending).push(loader);
  while (pending.length) {
    const loader = pending.pop();
    loader.depth = (loaders.get(loader.parent)?.depth ?? -1) + 1;
    ordered.push(loader);
    loader.children.reverse().forEach((child) => pending.push(child));
  }
  fill($("loaders"), ordered, ({ id, name, class: type, state, count, depth }) => {
    const badge = make("span", state.startsWith("closed") ? "badge warning" : "badge", state);
    const button = item((depth ? "└ " : "") + name.replace(/^(\w+\.)+/, ""), `${name}\n${type ?? ""}`, () => go({ class: name, loader: id }), badge, make("span", "figure", number(count)));
    button.style.paddingLeft = `${6 + 12 * Math.min(depth, 10)}px`;
    return button;
  });
}

function showInitializers() {
  const slowest = run.classes.filter((it) => it.initializer).sort((a, b) => b.initializer[1] - a.initializer[1]);
  const render = ({ name, position, initializer: [whole, own] }) => {
    const figures = [own, whole].map((time) => make("span", "figure", formatTime(time)));
    return item(name.split(".").at(-1), name, () => choose(position), bar(own / slowest[0].initializer[1], "initialize"), ...figures);
  };
  fill($("initializers"), slowest, render, "None has run.");
}

function showFindings() {
  const render = ({ topic, headline, rows: details }, position) => {
    const finding = make("details", "", make("summary", "", headline), rows(details.map((row) => [row.label, row.text])));
    return Object.assign(coloured(finding, topic), { open: position === 0 });
  };
  fill($("findings"), run.findings, render, "No linkage error, no initialization cycle, and no closed loader left alive.");
}

/**
 * A test of a class's name, for a word in any form that `--explain` takes: with dots, slashes or `.class`, with `*` and
 * `?`, and with or without the package and the outer classes.
 * @param {string} word @returns {(life: {name: string}) => boolean}
 */
function patternOf(word) {
  const escaped = dotted(word.replace(/\.class$/, "")).replace(/[\\^.+|()[\]{}]/g, "\\$&");
  const pattern = new RegExp(`^${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "s");
  const starts = (name) => [0, name.lastIndexOf(".") + 1, Math.max(name.lastIndexOf("."), name.lastIndexOf("$")) + 1];
  return ({ name }) => starts(name).some((start) => pattern.test(dotted(name.slice(start))));
}

/** @param {string} name @returns {string} */
function dotted(name) {
  return name.toLowerCase().replace(/[/$]/g, ".");
}

/**
 * The classes that a word names come first, then failed loads, the program's classes and the JDK's.
 * @param {string} query @returns {number[]} Their positions.
 */
function find(query) {
  const words = query.split(/\s+/).filter(Boolean).map((word) => ({ part: dotted(word), names: patternOf(word) }));
  const rank = (it) => (it.loader == null ? 2 : loaders.get(it.loader).parent == null ? 3 : 1);
  const found = run.classes.filter((it) => words.every(({ part, names }) => it.key.includes(part) || names(it)));
  const ranked = found.map((it) => [words.length === 1 && words[0].names(it) ? 0 : rank(it), it.position]);
  return ranked.sort((a, b) => a[0] - b[0]).map(([, position]) => position);
}

/** The query that the list of classes shows, and what it found. @type {{query: ?string, found: number[]}} */
const listed = { query: null, found: [] };

/** @param {string} query */
function list(query) {
  if (listed.query === query) return;
  Object.assign(listed, { query, found: find(query) });
  $("search").value = query;
  $("matches").textContent = `${number(listed.found.length)} of ${number(run.classes.length)}`;
  const render = (position) => {
    const { name, loader } = run.classes[position];
    const mark = loader == null && make("span", "badge error", "not loaded");
    const button = item(name, name, () => choose(position, query), mark);
    button.dataset.position = position;
    return button;
  };
  fill($("classes"), listed.found, render, "No class matches.");
}

/** @param {number | undefined} position */
function tellOfClass(position) {
  const { name = "", rows: packed = [] } = run.classes[position] ?? {};
  const timing = (at, took) => (at == null ? "" : `${took == null ? "" : `${formatTime(took)}, `}at ${formatTime(at)}`);
  const entries = packed.map(([label, text, at, took]) => [run.texts[label], run.texts[text], timing(at, took)]);
  $("subject").textContent = "The life of a class";
  $("story").replaceChildren(make("h3", "", name), rows(entries));
}

/** @param {Loader} loader */
function tellOfLoader({ name, class: type, state, kept_by: paths }) {
  $("subject").textContent = "A loader";
  const entries = [["type", type ?? "none"], ["state", state], ...paths.map((path) => ["kept by", path])];
  $("story").replaceChildren(make("h3", "", name), rows(entries));
}

/**
 * Shows what the address names. `class` is a query, whose first result is told unless `at` has another's position or
 * `loader` a loader's number. `list` is a wider query for the list beside it.
 * @param {boolean} reveals Whether to scroll to the answer.
 */
function showAddress(reveals) {
  const address = new URLSearchParams(location.hash.slice(1));
  const [query, at] = [address.get("class") ?? "", Number(address.get("at") ?? NaN)];
  list(address.get("list") ?? query);
  const loader = loaders.get(Number(address.get("loader") ?? NaN));
  const position = loader ? undefined : run.classes[at]?.name === query ? at : (listed.query === query ? listed.found : find(query))[0];
  if (loader) tellOfLoader(loader);
  else tellOfClass(position);
  $("classes").querySelector("[aria-current]")?.removeAttribute("aria-current");
  $("classes").querySelector(`[data-position="${position}"]`)?.setAttribute("aria-current", "true");
  timeline.highlight(position);
  if (reveals && location.hash.length > 1) $("answer").scrollIntoView({ block: "nearest" });
}

/** Goes to an address of this page, from which Back returns. @param {Record<string, string | number>} address */
function go(address) {
  const hash = `#${new URLSearchParams(address)}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  showAddress(true);
}

/** @param {number} position @param {string} [query] What the list of classes goes on showing. */
function choose(position, query) {
  go({ class: run.classes[position].name, at: position, ...(query == null ? {} : { list: query }) });
}

run.classes.forEach((it, position) => {
  const key = dotted([it.name, run.jars[it.jar]?.location, loaders.get(it.loader)?.name].join(" "));
  Object.assign(it, { position, key });
});
const timeline = new Timeline($("timeline"), $("tip"), run, choose);
const jarList = new JarList(run.jars);
[showTotals, showLoaders, showInitializers, showFindings].forEach((show) => show());
$("zoom-in").onclick = () => timeline.zoom(2);
$("zoom-out").onclick = () => timeline.zoom(0.5);
$("zoom-all").onclick = () => timeline.showAll();
// All that is typed in one go is one step of the history.
$("search").oninput = ({ target }) => {
  history[history.state?.isTyped ? "replaceState" : "pushState"]({ isTyped: true }, "", `#${new URLSearchParams({ class: target.value })}`);
  showAddress(false);
};
history.scrollRestoration = "manual";
onpopstate = () => showAddress(true);
showAddress(true);
