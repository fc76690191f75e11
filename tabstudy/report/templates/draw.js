// Draws each chart when it comes into view, and again when its width changes.
const FONT = {family: "system-ui, sans-serif", size: 12, color: "#1d2733"};
const textContext = document.createElement("canvas").getContext("2d");
textContext.font = `${FONT.size}px ${FONT.family}`;

// Plotly is large, so it is evaluated lazily, after the page's text has been rendered.
function loadPlotly() {
  const script = document.createElement("script");
  script.textContent = document.getElementById("plotly").textContent;
  document.head.append(script);
}

// Returns how many leading `characters` fit in `width` pixels.
function countFittingCharacters(characters, width) {
  let count = 0;
  while (count < characters.length && textContext.measureText(characters.slice(0, count + 1).join("")).width <= width) count++;
  return count;
}

// Wraps `label` to at most two lines, eliding its middle if needed. The tooltip has the full text.
function wrapLabel(label, width) {
  const characters = [...label], maxLength = countFittingCharacters(characters, width);
  let lines = [characters];
  if (maxLength < characters.length) {
    const breakIndex = characters.slice(0, maxLength).findLastIndex(character => " _-".includes(character)) + 1;
    const restFits = breakIndex > 0 && countFittingCharacters(characters.slice(breakIndex), width) === characters.length - breakIndex;
    const rest = characters.slice(restFits ? breakIndex : maxLength);
    const tailLength = countFittingCharacters([...rest].reverse(), width);
    lines = [characters.slice(0, restFits ? breakIndex : maxLength), tailLength < rest.length ? ["…", ...rest.slice(1 - tailLength)] : rest];
  }
  const escapeLine = line => line.join("").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return lines.map(escapeLine).join("<br>");
}

function hasOverlappingTicks(chart) {
  const boxes = [...chart.querySelectorAll(".xtick text")].map(label => label.getBoundingClientRect());
  return boxes.some((box, index) => index > 0 && box.left < boxes[index - 1].right + 8);
}

async function drawChart(chart) {
  const width = chart.clientWidth;
  if (chart.drawnWidth === width) return;
  chart.drawnWidth = width;
  chart.classList.remove("drawn");
  if (!window.Plotly) loadPlotly();
  const {traces, layout, rows} = JSON.parse(chart.dataset.figure);
  // With fixed ranges, a swipe scrolls the page instead of panning the chart.
  const axis = {automargin: true, fixedrange: true, gridcolor: "#edf0f3", zerolinecolor: "#c5ccd4", ticklabelstandoff: 4};
  const labels = rows.length ? {
    tickvals: rows.map((_, index) => index),
    ticktext: rows.map(label => wrapLabel(label, Math.min(240, 0.42 * width))),
    range: [rows.length - 0.5, -0.5],
    zeroline: false,
  } : {};
  let tickCount = Math.min(8, Math.floor(width / 55));
  if (layout.scene) {
    // The field of view depends on the height, so a narrow chart needs a more distant camera.
    const eye = layout.scene.camera.eye, distanceScale = Math.max(1, 1.1 * chart.clientHeight / width);
    layout.scene.camera.eye = {x: eye.x * distanceScale, y: eye.y * distanceScale, z: eye.z * distanceScale};
  }
  await Plotly.react(chart, traces, {
    width,
    height: chart.clientHeight,
    font: FONT,
    margin: {l: 8, r: 24, t: 8, b: 24},
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
    hoverlabel: {align: "left", bgcolor: "white", bordercolor: "#98a2ad", font: FONT},
    ...layout,
    xaxis: {...axis, tickangle: 0, nticks: tickCount, ...layout.xaxis},
    yaxis: {...axis, ...labels, ...layout.yaxis},
  }, {displayModeBar: false, scrollZoom: false, doubleClick: false});
  // Plotly spaces horizontal tick labels without measuring their width.
  while (hasOverlappingTicks(chart) && --tickCount > 1) await Plotly.relayout(chart, {"xaxis.nticks": tickCount});
  chart.classList.add("drawn");
}

const charts = document.querySelectorAll(".chart");
const resizeObserver = new ResizeObserver(entries => entries.forEach(entry => setTimeout(drawChart, 0, entry.target)));
const viewportObserver = new IntersectionObserver(entries => {
  for (const entry of entries) {
    // ResizeObserver fires once on observe(), which triggers the first rendering.
    if (entry.isIntersecting) resizeObserver.observe(entry.target);
    else resizeObserver.unobserve(entry.target);
  }
}, {rootMargin: "200px"});
charts.forEach(chart => viewportObserver.observe(chart));
addEventListener("beforeprint", () => charts.forEach(drawChart));
