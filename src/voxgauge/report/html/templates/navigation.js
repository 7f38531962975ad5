// Starting the page, and following its links and the browser's Back and Forward.

const closableSections = every("details[id]");
const openSectionIds = () => closableSections.filter((section) => section.open).map((section) => section.id);

// Scrolls to an element, and moves the keyboard's focus there.
function scrollToElement(target) {
  target.scrollIntoView();
  withAttributes(target, { tabindex: -1 }).focus({ preventScroll: true });
}

// Makes the sections and the list match the address.
function drawPage() {
  const openIds = currentState().getAll("open");
  for (const section of closableSections) section.open = openIds.includes(section.id);
  wrapWideTables();
  drawList();
}

// Goes to the element that the address names, or else to the list if the address filters it.
function arrive() {
  const state = currentState();
  let target = byId(state.get("at"));
  if (!target && hasListChoices(state)) target = byId("items");
  if (target) {
    // The target may be a closed section, or be inside one, or have nothing but a heading and one.
    const section = target.closest("details") ?? target.querySelector(":scope > h2:first-child + details");
    if (section) section.open = true;
    wrapWideTables();
    scrollToElement(target);
  }
  writeAddress(changed(state, { open: openSectionIds() }), true);
}

// Follows a link within the page. A link to a section keeps the list as it is. A link to the list
// replaces the list's choices with its own.
function followLink(hash) {
  const linked = stateOf(hash);
  if (hasListChoices(linked)) {
    const kept = changed(withoutListChoices(currentState()), { at: "" });
    writeAddress(new URLSearchParams([...kept, ...linked]));
    drawList();
  } else {
    writeAddress(changed(currentState(), { at: linked.get("at") }));
  }
  arrive();
}

// Adds the comparison's state to a link to a report, so that the report can link back to this place.
function addStateToReportLink(reportLink) {
  const state = currentState();
  let place = reportLink.closest("[id]").id;
  if (place === "leaderboard") place = hasListChoices(state) ? "items" : "";
  const [path, hash] = reportLink.getAttribute("href").split("#");
  const comparisonState = String(changed(state, { at: place }));
  reportLink.setAttribute("href", `${path}#${changed(stateOf(hash), { state: comparisonState })}`);
}

// In a report that was opened from a comparison, adds the link back. Only a relative path is
// accepted, so that an address from a stranger cannot make the link lead to another site.
function addLinkToComparison() {
  const state = currentState();
  const path = state.get("from") ?? "";
  if (!/^[\w.~%/-]+$/.test(path) || path.startsWith("/")) return;
  document.querySelector(".brand").after(link(`${path}#${state.get("state") ?? ""}`, "back", "← Comparison"));
}

// The last two events come before a link is opened in a new tab.
for (const type of ["click", "auxclick", "contextmenu"]) {
  document.addEventListener(type, (event) => {
    const reportLink = event.target.closest("a.report");
    if (reportLink) addStateToReportLink(reportLink);
  });
}

document.addEventListener("click", (event) => {
  const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  followLink(hash);
});

for (const section of closableSections) {
  section.addEventListener("toggle", () => {
    writeAddress(changed(currentState(), { open: openSectionIds() }), true);
    wrapWideTables();
  });
}

// After Back, Forward or a reload, the browser itself restores the scroll position.
function showAddress() {
  const isNewAddress = !history.state?.isVisited;
  drawPage();
  if (isNewAddress) arrive();
}

addEventListener("popstate", showAddress);
addControls();
addLinkToComparison();
showAddress();
