// Drawing the list of items and its controls. Only one page of the list is ever in the document.

const PAGE_SIZE = isComparison ? 10 : 25;
const MOST_CHOICES = 500; // A column with more values gets no menu. The search still finds them.

// Changes the list's choices, goes to its first page unless a page is given, and draws it again.
function change(changes, replaces = false) {
  writeAddress(changed(currentState(), { page: "", at: "", ...changes }), replaces);
  drawList();
}

// Adds a menu to the toolbar, and returns it. `choices` are [value, label].
function addMenu(key, title, choices) {
  const menu = withAttributes(element("select"), { name: key, "aria-label": title, autocomplete: "off" });
  for (const [value, label] of choices) menu.add(new Option(label, value));
  menu.onchange = () => change({ [key]: menu.value });
  byId("menus").append(menu);
  return menu;
}

// Adds a checkbox for each system, with which the reader can leave systems out of the list.
function addSystemCheckboxes() {
  for (const name of data.systems) {
    const box = withAttributes(element("input"), { type: "checkbox", value: name, autocomplete: "off" });
    box.onchange = () => {
      const hidden = every("#systems input:not(:checked)").map(({ value }) => value);
      const chosen = currentState().get("system");
      change({ hide: hidden, system: hidden.includes(chosen) ? "" : chosen });
    };
    byId("systems").append(element("label", "", box, element("bdi", "", name)));
  }
  byId("systems").hidden = false;
}

function addControls() {
  for (const filter of filters) {
    if (filter.choices.length <= MOST_CHOICES) filter.menu = addMenu(filter.key, filter.title, []);
  }
  if (isComparison) addMenu("system", "Filter and sort by the clips of", []);
  addMenu("sort", "Sort", orders.map(({ value, label }) => [value, label]));
  if (data.systems.length > 2) addSystemCheckboxes();

  // Typing makes one entry in the history, and not one for each letter.
  byId("search").oninput = () => change({ q: byId("search").value }, currentState().has("q"));
  byId("clear").onclick = () => {
    writeAddress(changed(withoutListChoices(currentState()), { at: "" }));
    drawList();
    byId("search").focus();
  };

  const nEmbedded = items.filter((item) => item.isEmbedded).length;
  byId("embedded").hidden = nEmbedded === 0 || nEmbedded === items.length;
  byId("embedded").querySelector("a").textContent = nEmbedded === 1 ? "1 item" : `${formatCount(nEmbedded)} items`;
}

// Fills each filter's menu. A choice shows how many items it would list, given the other filters.
function drawFilterMenus(searched, state, systems) {
  for (const filter of filters.filter(({ menu }) => menu)) {
    const otherFilters = filters.filter((other) => other !== filter);
    const counts = new Map();
    for (const item of filteredItems(searched, otherFilters, state, systems)) {
      for (const value of filter.choicesOf(item, systems)) counts.set(value, (counts.get(value) ?? 0) + 1);
    }
    const offered = filter.choices.filter(([value]) => counts.has(value) || value === state.get(filter.key));
    const options = offered.map(([value, label]) => new Option(`${label} (${formatCount(counts.get(value) ?? 0)})`, value));
    filter.menu.replaceChildren(new Option(filter.labelOfAll, ""), ...options);
  }
}

// Makes the search, the menus and the checkboxes show the state.
function drawChoices(state, systems) {
  const shownNames = systems.shown.map((system) => data.systems[system]);
  const systemOptions = shownNames.map((name) => new Option(`In ${name}`, name));
  document.querySelector("#menus [name=system]")?.replaceChildren(new Option("In any system", ""), ...systemOptions);
  for (const control of every("#menus [name]")) {
    const value = state.get(control.name) ?? "";
    if (control.value !== value) control.value = value; // Setting it again would move the cursor.
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
  for (const box of every("#systems input")) {
    box.checked = shownNames.includes(box.value);
    box.disabled = box.checked && shownNames.length === 1;
  }

  const withoutMenu = [
    { key: "word", title: "Wrong word" },
    { key: "id", title: "Item" },
    ...filters.filter(({ menu }) => !menu),
  ];
  const chips = withoutMenu
    .filter(({ key }) => state.has(key))
    .map(({ key, title }) => element("span", "chip chosen", `${title}: `, element("bdi", "", state.get(key))));
  byId("other-filters").replaceChildren(...chips);
  byId("clear").hidden = !hasListChoices(state);
  byId("items").classList.toggle("chosen", hasListChoices(state));
}

// Updates the pager above the list and the one below it.
function drawPagers(page, nPages) {
  const [topPager, bottomPager] = every(".pager");
  for (const pager of [topPager, bottomPager]) {
    pager.hidden = nPages < 2;
    pager.querySelector(".page").textContent = `Page ${formatCount(page)} of ${formatCount(nPages)}`;
    for (const [selector, target] of [[".previous", page - 1], [".next", page + 1]]) {
      const button = pager.querySelector(selector);
      button.disabled = target < 1 || target > nPages;
      button.onclick = () => {
        change({ page: target > 1 ? target : "" });
        // The focus stays on the upper pager, so that the reader can press the same key again.
        if (pager === bottomPager) scrollToElement(byId("items"));
        else if (button.disabled) pager.querySelector("button:enabled").focus();
      };
    }
  }
}

// Draws the list as the address describes it.
function drawList() {
  const state = currentState();
  const systems = systemsOf(state);
  const searched = searchedItems(state, systems);
  const listed = sortedItems(filteredItems(searched, filters, state, systems), state, systems);
  const nPages = Math.max(1, Math.ceil(listed.length / PAGE_SIZE));
  const page = Math.min(nPages, Math.max(1, parseInt(state.get("page")) || 1));
  const onPage = listed.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);

  stopPlaying();
  byId("list").replaceChildren(...onPage.map((item) => itemCard(item, systems.shown)));
  drawFilterMenus(searched, state, systems);
  drawChoices(state, systems);
  drawPagers(page, nPages);
  byId("count").textContent = `${formatCount(listed.length)} of ${formatCount(items.length)} shown`;
  byId("nothing").hidden = listed.length > 0;
  byId("blame").hidden = !byId("list").querySelector("sup");
  byId("cues").hidden = !byId("list").querySelector(".cue");
  warnIfAudioIsMissing(onPage);
}

let latestAudioCheck = 0;

// Tries to open one linked clip of these items, and shows a warning if it cannot be opened.
// A failed clip is not tried, because its file may never have been playable.
async function warnIfAudioIsMissing(someItems) {
  const thisCheck = ++latestAudioCheck;
  const clips = someItems.flatMap((item) => item.detail.clips);
  const linked = clips.find(({ failure, address }) => !failure && address && !address.startsWith("data:"));
  const probe = withAttributes(new Audio(), { preload: "metadata" });
  const isMissing = linked !== undefined && !(await openAudio(probe, linked.address));
  probe.removeAttribute("src");
  probe.load();
  if (thisCheck !== latestAudioCheck) return; // The list has changed in the meantime.
  byId("no-audio").hidden = !isMissing;
  // Unlike decodeURIComponent, this does not throw if the path is not UTF-8.
  if (isMissing) byId("missing-file").textContent = new URLSearchParams(`path=${linked.address}`).get("path");
}
