
/** The list of jars, which can be sorted, filtered and copied. */
class JarList {
  /** @type {Record<string, (a: Jar, b: Jar) => number>} */
  static ORDERS = {
    use: (a, b) => JarList.rank(a) - JarList.rank(b) || a.used / (a.total || 1) - b.used / (b.total || 1),
    name: (a, b) => fileName(a.location).localeCompare(fileName(b.location)),
    used: (a, b) => b.used - a.used,
    size: (a, b) => (b.total ?? 0) - (a.total ?? 0),
    path: () => 0,
  };

  /** What the run shows of a jar none of whose classes it loaded. @param {Jar} jar @returns {?string} */
  static verdict({ used, total, services, resources }) {
    if (used > 0 || total == null) return null;
    return services > 0 ? "has services" : resources > 0 ? "has resources" : total > 0 ? "never touched" : "empty";
  }

  /** @param {Jar} jar @returns {number} */
  static rank(jar) {
    return jar.total == null ? 3 : JarList.verdict(jar) === "never touched" ? 0 : jar.used === 0 ? 1 : 2;
  }

  /** @param {Jar[]} jars */
  constructor(jars) {
    this.jars = jars;
    $("untouched").textContent = `Classes used; ${number(jars.filter((jar) => JarList.rank(jar) === 0).length)} never touched`;
    $("jar-filter").oninput = $("jar-order").onchange = () => this.show();
    $("jar-copy").onclick = () => this.copy();
    this.show();
  }

  /** @returns {Jar[]} */
  chosen() {
    const words = $("jar-filter").value.toLowerCase().split(/\s+/);
    const matches = (jar) => words.every((word) => `${jar.location} ${JarList.verdict(jar) ?? ""}`.toLowerCase().includes(word));
    return this.jars.filter(matches).sort(JarList.ORDERS[$("jar-order").value]);
  }

  show() {
    $("jar-copy").textContent = "Copy";
    const render = (jar) => {
      const [{ location, used, total, services, resources }, verdict] = [jar, JarList.verdict(jar)];
      const mark = verdict ? make("span", JarList.rank(jar) ? "badge" : "badge warning", verdict) : total > 0 && bar(used / total, "load");
      const figure = make("span", "figure", total == null ? number(used) : `${number(used)} of ${number(total)}`);
      const others = total == null ? "" : `\nService files: ${services}. Other resources: ${resources}. The run may have read any of them.`;
      return item(fileName(location), location + others, () => go({ class: location }), mark, figure);
    };
    fill($("jars"), this.chosen(), render, "No jar matches.");
  }

  /** A line for each jar that is shown, with tabs between the columns. @returns {string} */
  table() {
    const line = (jar) => [jar.location, jar.used, jar.total, jar.services, jar.resources].join("\t");
    return ["jar\tclasses used\tclasses\tservice files\tresources", ...this.chosen().map(line), ""].join("\n");
  }

  /** The `copy` event works where the clipboard's API does not: on a page that is served without TLS. */
  copy() {
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", this.table());
      event.preventDefault();
    };
    $("jar-copy").textContent = document.execCommand("copy") ? "Copied" : "Not copied";
    document.oncopy = null;
  }
}
