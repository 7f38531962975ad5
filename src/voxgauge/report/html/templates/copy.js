// Copying a table for a spreadsheet or a document: as tab-separated lines, and as HTML without colours.
//
// A cell with `data-value` is copied as that bare number, and its `data-low` and `data-high` get
// columns of their own. `data-copy` replaces a title. A cell of the class "no-copy" is left out.

// Returns the text to copy for a cell. Small print goes in brackets, and side notes are left out.
function copiedText(cell) {
  const given = cell.dataset.value ?? cell.dataset.copy;
  if (given !== undefined) return given.replace(/\s+/g, " ");
  const copy = cell.cloneNode(true);
  for (const aside of copy.querySelectorAll(".aside")) aside.remove();
  for (const small of copy.querySelectorAll("small")) {
    const note = small.textContent.trim();
    small.replaceWith(note ? ` (${note})` : "");
  }
  return copy.textContent.replace(/\s+/g, " ").trim();
}

// Returns a cell of the copy. A text such as =A1 gets an apostrophe, or a spreadsheet would run it.
function bareCell(tag, text, isBold = false) {
  const isFormula = /^[=+@"-]/.test(text) && Number.isNaN(Number(text));
  const safe = isFormula ? `'${text}` : text;
  return element(tag, "", isBold ? element("b", "", safe) : safe);
}

// Returns a new table without styles, which has the table's header and these rows of its body.
function bareTable(table, bodyRows) {
  const header = table.tHead.rows[0];
  const columnsWithBounds = new Set([...table.querySelectorAll("[data-low]")].map((cell) => cell.cellIndex));
  const bareRows = [header, ...bodyRows].map((row) => {
    const cells = [];
    if (table.dataset.group !== undefined) {
      const name = row === header ? table.dataset.groupColumn : table.dataset.group;
      cells.push(bareCell("th", name.replace(/\s+/g, " ")));
    }
    for (const cell of [...row.cells].filter((one) => !one.matches(".no-copy"))) {
      const text = copiedText(cell);
      cells.push(bareCell(cell.tagName, text, cell.matches(".tied")));
      if (!columnsWithBounds.has(cell.cellIndex)) continue;
      const bounds = row === header ? [`${text}, 95% low`, `${text}, 95% high`] : [cell.dataset.low, cell.dataset.high];
      cells.push(...bounds.map((bound) => bareCell(cell.tagName, bound ?? "")));
    }
    return element("tr", "", cells);
  });
  return element("table", "", bareRows);
}

function putTableOnClipboard(clipboard, table, bodyRows) {
  const copy = bareTable(table, bodyRows);
  const textLines = [...copy.rows].map((row) => [...row.cells].map((cell) => cell.textContent).join("\t"));
  clipboard.setData("text/plain", textLines.join("\n"));
  clipboard.setData("text/html", copy.outerHTML);
}

// Copies the selection as it is, but without the page's colours, buttons and hidden parts.
function putSelectionOnClipboard(clipboard, selection) {
  const copy = element("div", "", selection.getRangeAt(0).cloneContents());
  for (const unseen of copy.querySelectorAll("script, button, [hidden]")) unseen.remove();
  clipboard.setData("text/plain", String(selection));
  clipboard.setData("text/html", copy.outerHTML);
}

// Returns the table in which the selection covers several cells, or null if there is none.
function selectedTable(selection) {
  const container = selection.getRangeAt(0).commonAncestorContainer;
  if (!container.matches?.("table, thead, tbody, tr, .sheet, .scroll")) return null;
  return container.closest(".sheet")?.querySelector("table") ?? null;
}

let tableOfPressedButton = null;

document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (tableOfPressedButton) {
    putTableOnClipboard(event.clipboardData, tableOfPressedButton, tableOfPressedButton.tBodies[0].rows);
  } else if (selection.isCollapsed || event.target.closest?.("input")) {
    return; // The browser copies what is selected in the search box.
  } else if (selectedTable(selection)) {
    const table = selectedTable(selection);
    const rows = [...table.tBodies[0].rows].filter((row) => selection.containsNode(row, true));
    putTableOnClipboard(event.clipboardData, table, rows);
  } else {
    putSelectionOnClipboard(event.clipboardData, selection);
  }
  event.preventDefault();
});

for (const button of every("button.copy")) {
  button.onclick = () => {
    tableOfPressedButton = button.closest(".sheet").querySelector("table");
    // Unlike `navigator.clipboard`, this also works on a page that is served over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "The browser did not allow copying";
    tableOfPressedButton = null;
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}
