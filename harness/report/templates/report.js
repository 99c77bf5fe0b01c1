"use strict";
const specs = JSON.parse(document.getElementById("charts").textContent);
const boxes = [...document.querySelectorAll(".chart")];
const waiting = [...boxes];

function drawNext() {
  const box = waiting.shift();
  const { data, layout } = specs[box.dataset.chart];
  Plotly.newPlot(box, data, { ...layout, width: box.clientWidth }, { displayModeBar: false });
}

// One chart at a time, so that the page can be read while the rest are drawn.
function drawAll() {
  if (!waiting.length) return void (document.body.dataset.drawn = "all");
  drawNext();
  setTimeout(drawAll);
}

function fit() {
  for (const box of boxes) {
    const width = box.clientWidth; // zero while the page is hidden
    if (width && box.layout && box.layout.width !== width) Plotly.relayout(box, { width });
  }
}

// No script runs once the pages are laid out, so the charts take the paper's width beforehand.
addEventListener("beforeprint", () => {
  document.body.classList.add("paper");
  while (waiting.length) drawNext();
  fit();
});
addEventListener("afterprint", () => {
  document.body.classList.remove("paper");
  fit();
});
addEventListener("resize", fit);
setTimeout(drawAll);
