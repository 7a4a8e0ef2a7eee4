// What the theme lacks: downloads and excerpts that work from disk, and drawers that close.
(() => {
  const root = new URL("..", document.currentScript.src);
  const loading = {};

  // A page's notebook, source and passages. They come as a script, since a file may not fetch.
  const sourcesOf = (page) =>
    (loading[page] ??= new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.src = new URL(`_sources/${page}.js`, root);
      script.onload = () => resolve(script.data);
      script.onerror = reject;
      document.head.append(script);
    }));

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    link?.closest("dialog[open]")?.close();
    if (!link?.closest(".dropdown-download-buttons")) return;
    event.preventDefault();
    const name = link.pathname.split("/").pop();
    const text = (await sourcesOf(DOCUMENTATION_OPTIONS.pagename))[name.split(".").pop()];
    const located = text.replace(/modalit-[\w.]+-py3-none-any\.whl/, (wheel) => new URL(wheel, root));
    const href = URL.createObjectURL(new Blob([located], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  });

  // The passage with most of the query's words, from the section that the result leads to.
  async function addExcerpt(item) {
    const link = item.querySelector("a");
    const page = link.pathname.slice(root.pathname.length, -".html".length);
    const query = new URLSearchParams(location.search).get("q") ?? "";
    const words = query.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
    const stems = words.map((word) => new Stemmer().stemWord(word).replace(/i$/, ""));
    const anchor = decodeURIComponent(link.hash.slice(1));
    const place = (text, word) => text.search(new RegExp(`(?<!\\p{L})${word}`, "iu"));
    const worth = ([text, anchors, isProse]) => {
      const found = (list) => list.filter((word) => place(text, word) >= 0).length;
      return anchors.includes(anchor) ? 1000 : (found(words) + 2 * found(stems)) * (isProse ? 5 : 1);
    };
    const { passages } = await sourcesOf(page);
    const [text = ""] = passages.toSorted((a, b) => worth(b) - worth(a))[0] ?? [];
    const at = stems.map((stem) => place(text, stem)).find((index) => index >= 0) ?? 0;
    const start = at < 160 ? 0 : text.lastIndexOf(" ", at - 80) + 1;
    const end = text.indexOf(" ", start + 220);
    const excerpt = Object.assign(document.createElement("p"), { className: "context" });
    const shown = end < 0 ? text.slice(start) : `${text.slice(start, end)} …`;
    excerpt.textContent = start ? `… ${shown}` : shown;
    item.append(excerpt);
    for (const stem of stems) if (stem.length > 2) _highlightText(excerpt, stem, "highlighted");
  }

  document.addEventListener("DOMContentLoaded", () => {
    const results = document.querySelector("#search-results");
    if (!results) return;
    const visit = () => {
      for (const item of results.querySelectorAll("li:not([data-excerpt])")) {
        item.dataset.excerpt = "";
        addExcerpt(item);
      }
    };
    new MutationObserver(visit).observe(results, { childList: true, subtree: true });
    visit();
  });
})();
