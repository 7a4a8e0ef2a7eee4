// Fit a page to its screen. A long formula breaks, or shrinks a little. A wide table becomes cards.
// A figure that could not be stacked shrinks, until its reader enlarges it.
// Whatever still does not fit scrolls by itself, and says so.
(() => {
  const LEAST_FORMULA = 0.75; // of its natural size
  const LEAST_FIGURE = 0.8;
  const PHONE = 540; // pixels
  const NARROWEST = 300; // pixels of text on a small phone
  const all = (selector) => [...document.querySelectorAll(`article :is(${selector})`)];
  const make = (tag, className) => Object.assign(document.createElement(tag), { className });
  const width = (element) => element.getBoundingClientRect().width;

  function wrap(element, wrapper) {
    element.replaceWith(wrapper);
    wrapper.append(element);
    return wrapper;
  }

  // Punctuation stays on the line of the formula before it.
  function glue(formula) {
    const next = formula.nextSibling;
    if (next?.nodeType !== Node.TEXT_NODE || !/^[.,;:)?]/.test(next.data)) return;
    next.splitText(1);
    wrap(formula, make("span", "glued")).append(next);
  }

  // MathJax 3 breaks no lines. Group a formula's parts so that the browser can: at a wide space,
  // or else before a relation, or else before a sum. Brackets are never broken.
  const BREAKS = [
    (part) => part.previousSibling?.matches("mjx-mstyle") && !part.previousSibling.querySelector("mjx-c")
      && width(part.previousSibling) > 10,
    (part) => part.matches('mjx-mo[space="4"]') && !part.previousSibling?.matches('mjx-mo[space="4"]'),
    (part) => part.matches('mjx-mo[space="3"]'),
  ];

  function breakUp(holder, room, level = 0) {
    if (level === BREAKS.length) return;
    const pieces = [];
    let depth = 0;
    for (const part of holder.children) {
      if (!pieces.length || (depth <= 0 && BREAKS[level](part))) pieces.push([]);
      pieces.at(-1).push(part);
      const sign = part.matches("mjx-mo, mjx-texatom") && part.querySelectorAll("mjx-c");
      if (sign.length !== 1) continue;
      depth += sign[0].matches(".mjx-c28, .mjx-c5B, .mjx-c7B");
      depth -= sign[0].matches(".mjx-c29, .mjx-c5D, .mjx-c7D");
    }
    for (const parts of pieces) {
      const piece = wrap(parts[0], document.createElement("mjx-piece"));
      piece.append(...parts);
      if (width(piece) <= room) continue;
      breakUp(piece, room, level + 1);
      if (level + 1 < BREAKS.length) piece.replaceWith(...piece.children);
    }
  }

  function roomFor(formula) {
    if (formula.matches("div")) {
      const number = formula.querySelector(".eqno");
      return formula.clientWidth - (number ? width(number) + 8 : 0) - 2;
    }
    const block = formula.closest("p, li, dd, dt, td, th, h1, h2, h3, div");
    const style = getComputedStyle(block);
    const mark = formula.parentElement.matches(".glued") ? 8 : 0;
    return block.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight) - mark;
  }

  function fitFormulas() {
    for (const piece of all("mjx-piece")) piece.replaceWith(...piece.children);
    const formulas = all(".math:has(mjx-math)").map((box) => [box, box.querySelector("mjx-math")]);
    for (const [box, math] of formulas) {
      box.classList.remove("broken", "scrolls");
      math.style.fontSize = "";
    }
    const long = formulas.filter(([box, math]) => width(math) > Math.max(roomFor(box), 0) + 0.5);
    for (const [box, math] of long.filter(([box]) => !box.closest("table"))) {
      const room = roomFor(box);
      if (width(math) * 0.9 > room) breakUp(math, room / 0.9);
      const pieces = [...math.querySelectorAll("mjx-piece")];
      const scale = room / Math.max(...(pieces.length ? pieces : [math]).map(width));
      if (scale < 1) math.style.fontSize = `${Math.max(0.98 * scale, LEAST_FORMULA)}em`;
      box.classList.toggle("broken", pieces.length > 0);
      box.classList.toggle("scrolls", box.matches("span") && scale < LEAST_FORMULA);
    }
  }

  function frameFigure(image) {
    const natural = parseFloat(image.style.width) || image.naturalWidth;
    const frame = wrap(image.closest("picture") ?? image, make("div", "picture scrolls"));
    frame.style.setProperty("--legible", `${LEAST_FIGURE * natural}px`);
    if (image.closest("picture") || LEAST_FIGURE * natural <= NARROWEST) return;
    const button = Object.assign(make("button", "enlarge"), { textContent: "enlarge" });
    button.onclick = () => {
      button.textContent = frame.classList.toggle("enlarged") ? "fit the screen" : "enlarge";
      signScrolling();
    };
    frame.before(button);
  }

  // Give each cell the names of its column, which show only on a card.
  function nameCells(table) {
    const across = (row) => [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cell));
    const heads = [...(table.tHead?.rows ?? [])].map(across);
    for (const row of table.querySelectorAll("tbody tr")) {
      // Count from the right, since a group's name spans several rows on the left.
      [...row.querySelectorAll("td")].reverse().forEach((cell, i) => {
        const names = heads.map((head) => head.at(-1 - i)).filter((th) => th?.textContent.trim());
        if (!cell.textContent.trim() || !names.length) return;
        const label = make("span", "column-name");
        names.forEach((th, n) => {
          label.append(n ? " · " : "", ...(th.querySelector("p") ?? th).cloneNode(true).childNodes);
        });
        cell.prepend(label);
      });
    }
  }

  function fitTables() {
    for (const table of all("table.table, table.dataframe")) {
      table.classList.remove("cards");
      const boxes = [table, table.parentElement];
      if (innerWidth > PHONE || boxes.every((box) => box.scrollWidth <= box.clientWidth + 1)) continue;
      if (!table.querySelector(".column-name")) nameCells(table);
      table.classList.add("cards");
    }
  }

  function markEdge({ target: box }) {
    const more = box.scrollLeft + box.clientWidth < box.scrollWidth - 2;
    box.toggleAttribute("data-more", more);
  }

  function signScrolling() {
    for (const sign of all(".scroll-sign")) sign.remove();
    for (const box of all("[data-more]")) box.removeAttribute("data-more");
    const wide = all("div, pre, table, mjx-container, .scrolls").filter(
      (box) => box.scrollWidth > box.clientWidth + 1 && /auto|scroll/.test(getComputedStyle(box).overflowX),
    );
    for (const box of wide) {
      box.after(make("span", "scroll-sign"));
      box.tabIndex = 0;
      box.addEventListener("scroll", markEdge, { passive: true });
    }
    for (const box of wide) markEdge({ target: box });
  }

  function fit() {
    fitFormulas();
    fitTables();
    signScrolling();
  }

  window.fitted = new Promise((resolve) => window.addEventListener("load", resolve)).then(async () => {
    const article = document.querySelector("article");
    if (!article) return;
    all(".cell_output img").forEach(frameFigure);
    for (const table of all("table.dataframe")) wrap(table, make("div", "scrolls"));
    signScrolling();
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    all("span.math").forEach(glue);
    fit();
    let fittedTo = article.clientWidth;
    new ResizeObserver(() => {
      if (fittedTo !== (fittedTo = article.clientWidth)) requestAnimationFrame(fit);
    }).observe(article);
    let pending;
    article.addEventListener("toggle", () => {
      cancelAnimationFrame(pending);
      pending = requestAnimationFrame(fit);
    }, true);
  });
})();
