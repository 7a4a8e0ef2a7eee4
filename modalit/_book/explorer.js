// Runs inside the figure that explorer.py writes, after `data`.
const figure = document.currentScript.closest("figure");
const controls = [...figure.querySelectorAll("input, select")];

function update() {
  const chosen = Object.fromEntries(controls.map((control) => [control.name, control.value]));
  for (const [name, values] of Object.entries(data.values)) {
    const text = values[chosen[name]];
    figure.querySelector(`[data-value=${name}]`).textContent = text;
    figure.querySelector(`[name=${name}]`).setAttribute("aria-valuetext", text);
  }
  const fits = data.fits[[chosen.sample, chosen.gamma, chosen.noise, chosen.loss]];
  figure.querySelectorAll(".panel").forEach((panel, i) => {
    const [region, numbers] = fits[i][chosen.round].map((number) => data.texts[number]);
    panel.querySelector(".region").setAttribute("d", region);
    panel.querySelector(".numbers").textContent = numbers;
    panel.querySelector(".points").innerHTML = data.points[chosen.sample][chosen.gamma];
  });
}

figure.addEventListener("input", update);
// JupyterLab would take the arrow keys to move between cells.
for (const control of controls) control.dataset.lmSuppressShortcuts = "true";
// After the back button, the browser restores the controls late, and sends no input event.
window.addEventListener("pageshow", () => setTimeout(update));
figure.querySelector("fieldset").disabled = false;
figure.querySelector(".still").remove();
update();
