// Runs in a page of the site. Returns what does not fit its screen, or is too small to read.
async () => {
  await window.fitted;
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("article details").forEach((fold) => (fold.open = true));
  await Promise.allSettled(all("article img").map((image) => image.decode()));
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  const faults = new Set();
  const report = (kind, element) => {
    const text = element.alt ?? element.textContent;
    faults.add(`${kind}: at ${innerWidth} px, ${element.tagName} ${text.trim().slice(0, 60)}`);
  };
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const scrolls = (box) => overflows(box) && /auto|scroll/.test(getComputedStyle(box).overflowX);

  for (const box of all("html, .bd-article-container, article")) {
    if (overflows(box)) report("sideways scrolling", box);
  }

  for (const box of all("article :not(mjx-container *, pre *, svg *)").filter(scrolls)) {
    const sign = box.nextElementSibling;
    const shown = sign?.checkVisibility() && getComputedStyle(sign, "::after").content;
    if (!String(shown).includes("scroll") || box.tabIndex < 0) report("no sign", box);
    if (innerWidth < 540 && box.matches("table, :has(> table), .picture")) report("scrolls on a phone", box);
    if (innerWidth >= 1280 && box.closest(".cell_input, .math")) report("scrolls on a laptop", box);
  }

  // Each part lies inside whatever would cut it, unless scrolling reaches the rest.
  for (const part of all("article :is(mjx-math, mjx-piece, table, img, pre)")) {
    const { left, right, width } = part.getBoundingClientRect();
    for (let box = part.parentElement; width && box.closest("article"); box = box.parentElement) {
      if (getComputedStyle(box).overflowX === "visible" && !box.matches("article")) continue;
      const frame = box.getBoundingClientRect();
      if (left < frame.left - 2 || (right > frame.right + 2 && !scrolls(box))) report("cut", part);
      if (scrolls(box)) break;
    }
  }

  // A figure has 150 pixels to the inch, and its smallest labels are of 8 points.
  // One that offers to be enlarged must be legible then.
  const buttons = all("article .enlarge").filter((button) => button.checkVisibility());
  buttons.forEach((button) => button.click());
  for (const image of all("article .cell_output img")) {
    const label = (8 / 72) * 150 * (image.width / image.naturalWidth);
    if (image.width && label < 8.5) report("small labels", image);
  }
  buttons.forEach((button) => button.click());
  return [...faults];
}
