// Runs in a page of the site. Returns what is wrong with it, and where its links lead.
async () => {
  await window.fitted;
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("article details").forEach((fold) => (fold.open = true));
  const faults = new Set();
  const report = (kind, detail) => faults.add(`${kind}: ${detail.trim().slice(0, 100)}`);

  const texts = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() && !node.parentElement.closest("script, style, noscript, mjx-container")) {
      texts.push(node);
    }
  }

  const tex = /\\[a-zA-Z]{2,}|\\[([]|\$\$|\$[^\s$]([^$]*[^\s$])?\$|[_^]\{/;
  const markup = /\{(eval|py:\w+|prf:\w+|code-cell|admonition|term|ref|doc)\}|\]\([\w./-]+\.md/;
  for (const node of texts.filter((node) => !node.parentElement.closest("pre, code"))) {
    if (tex.test(node.data)) report("raw TeX", node.data);
    if (markup.test(node.data)) report("raw markup", node.data);
  }

  // MathJax shows an undefined macro as red text, with no error element.
  for (const error of all('merror, mtext[mathcolor="red"]')) report("formula", error.textContent);

  for (const image of all("img")) {
    await image.decode().catch(() => report("broken image", image.src));
    if (!image.alt.trim()) report("no alt text", image.src);
  }

  const channels = (colour) => {
    const [r, g, b, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
    const scale = colour.startsWith("rgb") ? 255 : 1;
    return [r / scale, g / scale, b / scale, alpha];
  };
  const over = (top, below) => below.map((c, i) => top[3] * top[i] + (1 - top[3]) * c);
  const backdrop = (element) => {
    if (!element) return [1, 1, 1];
    const own = channels(getComputedStyle(element).backgroundColor);
    return own[3] === 1 ? own.slice(0, 3) : over(own, backdrop(element.parentElement));
  };
  const luminance = ([r, g, b]) => 0.05 + 0.2126 * r ** 2.2 + 0.7152 * g ** 2.2 + 0.0722 * b ** 2.2;
  for (const element of new Set(texts.map((node) => node.parentElement))) {
    if (!element.closest("article") || element.closest("svg, .headerlink")) continue;
    if (!element.checkVisibility({ visibilityProperty: true })) continue;
    const behind = backdrop(element);
    const ink = over(channels(getComputedStyle(element).color), behind);
    const ratio = luminance(ink) / luminance(behind);
    if (Math.max(ratio, 1 / ratio) < 3) report("faint text", element.textContent);
  }

  return { faults: [...faults], links: all("a[href]:not(svg a)").map((link) => link.href) };
}
