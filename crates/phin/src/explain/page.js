
const $ = (id) => document.getElementById(id);
const [program, jdk, run] = JSON.parse($("data").textContent);
const loaders = new Map(run.loaders.map((loader) => [loader.id, { ...loader, children: [], count: 0 }]));
const number = (count) => count.toLocaleString("en");
const fileName = (location) => (location.startsWith("jrt:") ? location : location.split("/").at(-1));
/** How many entries of a list are made at a time. */
const BATCH = 200;

/** An element. A child that is a string becomes text, and never markup. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function coloured(element, colour) {
  element.style.setProperty("--colour", `var(--${colour})`);
  return element;
}

function bar(share, colour) {
  const element = coloured(make("span", "bar"), colour);
  element.style.setProperty("--share", `${share > 0 ? Math.max(100 * share, 3) : 0}%`);
  return element;
}

function item(name, title, onclick, ...rest) {
  return Object.assign(make("button", "item", make("span", "name", name), ...rest), { title, onclick });
}

/** Shows the first entries, and a button for more. */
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
  fill($("loaders"), ordered, ({ name, class: type, state, count, depth }) => {
    const badge = make("span", state.startsWith("closed") ? "badge warning" : "badge", state);
    const button = item((depth ? "└ " : "") + name.replace(/^(\w+\.)+/, ""), `${name}\n${type ?? ""}`, () => browse(name), badge, make("span", "figure", number(count)));
    button.style.paddingLeft = `${6 + 12 * Math.min(depth, 10)}px`;
    return button;
  });
}

function showInitializers() {
  const slowest = run.classes.filter((it) => it.initializer).sort((a, b) => b.initializer[1] - a.initializer[1]);
  const render = ({ name, position, initializer: [whole, own] }) => {
    const figures = [own, whole].map((time) => make("span", "figure", formatTime(time)));
    return item(name.split(".").at(-1), name, () => visit(position), bar(own / slowest[0].initializer[1], "initialize"), ...figures);
  };
  fill($("initializers"), slowest, render, "None has run.");
}

function showJars() {
  const isUntouched = (jar) => jar.used === 0 && jar.total > 0;
  const rank = (jar) => (jar.total == null ? 2 : isUntouched(jar) ? 0 : 1);
  const jars = run.jars.slice().sort((a, b) => rank(a) - rank(b) || b.used - a.used);
  $("untouched").textContent = `Classes used; ${number(jars.filter(isUntouched).length)} never touched`;
  fill($("jars"), jars, (jar) => {
    const { location, used, total } = jar;
    const mark = isUntouched(jar) ? make("span", "badge warning", "never touched") : total > 0 && bar(used / total, "load");
    const figure = make("span", "figure", total == null ? number(used) : `${number(used)} of ${number(total)}`);
    return item(fileName(location), location, () => browse(location), mark, figure);
  });
}

function showFindings() {
  const render = ({ topic, headline, rows: details }, position) => {
    const finding = make("details", "", make("summary", "", headline), rows(details.map((row) => [row.label, row.text])));
    return Object.assign(coloured(finding, topic), { open: position === 0 });
  };
  fill($("findings"), run.findings, render, "No linkage error, no initialization cycle, and no user-defined loader left alive.");
}

/** The program's classes come before the JDK's, and a class of that very name before all. */
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const isExact = (it) => words.length === 1 && `.${it.name}`.toLowerCase().replaceAll("$", ".").endsWith(`.${words[0].replaceAll("$", ".")}`);
  const rank = (it) => (isExact(it) ? 0 : it.loader == null ? 2 : loaders.get(it.loader).parent == null ? 3 : 1);
  const ranked = run.classes.filter((it) => words.every((word) => it.key.includes(word))).map((it) => [rank(it), it]);
  const found = ranked.sort((a, b) => a[0] - b[0]).map(([, it]) => it);
  $("search").value = query;
  $("matches").textContent = `${number(found.length)} of ${number(run.classes.length)}`;
  const render = ({ name, position, loader }) => {
    const button = item(name, name, () => tell(position), loader == null && make("span", "badge error", "not loaded"));
    button.dataset.position = position;
    return button;
  };
  fill($("classes"), found, render, "No class matches.");
  if (found.length) tell(found[0].position);
  else $("story").replaceChildren();
}

function tell(position) {
  const { name, rows: packed } = run.classes[position];
  const timing = (at, took) => (at == null ? "" : `${took == null ? "" : `${formatTime(took)}, `}at ${formatTime(at)}`);
  const entries = packed.map(([label, text, at, took]) => [run.texts[label], run.texts[text], timing(at, took)]);
  $("story").replaceChildren(make("h3", "", name), rows(entries));
  $("classes").querySelector("[aria-current]")?.removeAttribute("aria-current");
  $("classes").querySelector(`[data-position="${position}"]`)?.setAttribute("aria-current", "true");
  timeline.highlight(position);
}

function browse(query) {
  search(query);
  $("finder").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function visit(position) {
  browse(run.classes[position].name);
  tell(position);
}

run.classes.forEach((it, position) => {
  const key = [it.name, run.jars[it.jar]?.location, loaders.get(it.loader)?.name].join(" ").toLowerCase();
  Object.assign(it, { position, key });
});
// A click leaves the page where it is, so that it can be the first half of a double click.
const timeline = new Timeline(document.querySelector("canvas"), $("tip"), run, (position) => {
  search(run.classes[position].name);
  tell(position);
});
[showTotals, showLoaders, showInitializers, showJars, showFindings].forEach((show) => show());
$("search").oninput = (event) => search(event.target.value);
onhashchange = () => search(new URLSearchParams(location.hash.slice(1)).get("class") ?? "");
onhashchange();
