// Keeping every cell of a table in view. A table that is too wide for the screen or the paper is
// "wrapped": each row becomes a block, in which each cell has its column's title above it.

const PRINTED_WIDTH = 940; // the room for a table on paper, in CSS pixels; see print.css

// Copies each column's title into its cells, from where the style sheet shows it.
function labelCells(table) {
  const titles = [...table.tHead.rows[0].cells].map((cell) => {
    const title = cell.cloneNode(true);
    for (const note of title.querySelectorAll("small, .aside")) note.remove();
    return title.textContent.trim();
  });
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.querySelectorAll("td")) cell.dataset.label = titles[cell.cellIndex];
  }
}

// Wraps each open table that is wider than `room`, which by default is the width of its box.
function wrapWideTables(room) {
  const sheets = every(".sheet").filter((sheet) => !sheet.closest("details:not([open])"));
  // All tables are measured between the two changes, so that the browser lays the page out once.
  for (const sheet of sheets) {
    sheet.classList.remove("wrapped");
    sheet.classList.add("measuring");
  }
  const tooWide = sheets.filter((sheet) => {
    const table = sheet.querySelector("table");
    return table.offsetWidth > (room ?? table.parentElement.clientWidth);
  });
  for (const sheet of sheets) sheet.classList.remove("measuring");
  for (const sheet of tooWide) {
    labelCells(sheet.querySelector("table"));
    sheet.classList.add("wrapped");
  }
}

let widthAtLastWrap = innerWidth;
addEventListener("resize", () => {
  // A phone changes only the height while the reader scrolls.
  if (innerWidth !== widthAtLastWrap) wrapWideTables();
  widthAtLastWrap = innerWidth;
});
addEventListener("beforeprint", () => wrapWideTables(PRINTED_WIDTH));
addEventListener("afterprint", () => wrapWideTables());
