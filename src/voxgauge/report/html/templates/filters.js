// Choosing and ordering the items that the state in the address asks for.

const NO_VALUE = "(none)";
const GAP_OF_A_FAILURE = 1e6; // in standard deviations, so that it outweighs any other gap
const naturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;

// Returns the indices of the systems that are `shown`, and of those that are `judged`: the filters
// and the order look at their clips. These are the same, unless the reader has chosen one system.
function systemsOf(state) {
  const all = data.systems.map((_, index) => index);
  const notHidden = all.filter((index) => !state.getAll("hide").includes(data.systems[index]));
  const shown = notHidden.length ? notHidden : all;
  const chosen = shown.filter((index) => data.systems[index] === state.get("system"));
  return { shown, judged: chosen.length ? chosen : shown };
}

// Returns the text in lower case, with plain quotation marks, dashes and spaces.
function folded(text) {
  return text.toLowerCase().normalize("NFKC")
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[‐-―]/g, "-")
    .replace(/\s+/g, " ");
}

function searchableText(item) {
  const { text, transcripts, wrongWords } = item.facts;
  item.searchableText ??= folded([item.id, text, ...item.tags, ...transcripts, ...wrongWords.flat()].join("\0"));
  return item.searchableText;
}

// Returns the choices of the "Show" menu under which an item is listed.
function showChoicesOf(item, systems) {
  const faults = new Set(systems.judged.flatMap((system) => item.faults[system]));
  const choices = [...faults, faults.size > 0 ? "faulty" : "clean"];
  if ([...faults].some((fault) => fault !== "errors")) choices.push("defective");
  if (item.isEmbedded) choices.push("embedded");
  return choices;
}

// The filters that have a menu. `choices` are [value, label], and `choicesOf` gives an item's values.
const filters = [
  {
    key: "show",
    title: "Show",
    labelOfAll: "All items",
    choicesOf: showChoicesOf,
    choices: [
      ["faulty", "With a fault"],
      ["clean", "Without a fault"],
      ["errors", "With wrong words"],
      ["defective", "With a defect, or failed"],
      ["failed", "Failed"],
      ...Object.keys(data.defects).map((name) => [name, `Defect: ${withSpaces(name)}`]),
      ["embedded", "With embedded audio"],
    ],
  },
  ...data.columns.map(([column, title], index) => {
    const valueOf = (item) => item.tags[index] || NO_VALUE;
    return {
      key: `in.${column}`,
      title,
      labelOfAll: `Any ${title}`,
      choicesOf: (item) => [valueOf(item)],
      choices: [...new Set(items.map(valueOf))].sort(naturalOrder).map((value) => [value, `${title}: ${value}`]),
    };
  }),
];

// Returns the items that match the search, the wrong word and the id in the state.
function searchedItems(state, systems) {
  const query = folded(state.get("q") ?? "").trim();
  const [id, word] = [state.get("id"), state.get("word")];
  return items.filter((item) => {
    if (query && !searchableText(item).includes(query)) return false;
    if (id !== null && item.id !== id) return false;
    return word === null || systems.judged.some((system) => item.facts.wrongWords[system].includes(word));
  });
}

// Returns the items that pass each of these filters for which the state has a choice.
function filteredItems(candidates, someFilters, state, systems) {
  let kept = candidates;
  for (const { key, choicesOf } of someFilters) {
    const choice = state.get(key);
    if (choice) kept = kept.filter((item) => choicesOf(item, systems).includes(choice));
  }
  return kept;
}

// Returns the values of these systems, without the missing ones.
const knownValues = (bySystem, indices) => indices.map((system) => bySystem[system]).filter((value) => value !== null);

// Returns the largest gap between a judged system's value and a shown system's, or null if the
// judged systems have no value.
function largestGap(bySystem, { shown, judged }) {
  const [own, all] = [knownValues(bySystem, judged), knownValues(bySystem, shown)];
  if (!own.length) return null;
  return Math.max(Math.max(...own) - Math.min(...all), Math.max(...all) - Math.min(...own));
}

function standardDeviation(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length);
}

// Returns a function that gives an item's value in this column of `values`, for each system.
const valuesInColumn = (column) => (item) => item.facts.values.map((clipValues) => clipValues[column]);

// Returns a function that says how much the chosen systems differ on an item. It adds up their gaps
// on each metric and on having a defect, in standard deviations, as `most_different` in ranking.py does.
function differenceAmong(systems) {
  const hasFailed = (item) => item.faults.map((faults) => Number(faults.includes("failed")));
  const isDefective = (item) => item.faults.map((faults) => Number(faults.some((fault) => fault !== "errors")));
  const metrics = data.metrics.flatMap((metric, column) => (metric.ordersItems ? [valuesInColumn(column)] : []));
  const measures = [isDefective, ...metrics].map((valuesOf) => ({
    valuesOf,
    deviation: standardDeviation(items.flatMap((item) => knownValues(valuesOf(item), systems.shown))),
  }));
  return (item) => {
    let difference = GAP_OF_A_FAILURE * largestGap(hasFailed(item), systems);
    for (const { valuesOf, deviation } of measures) {
      // A metric that hardly varies has only rounding errors as its gaps.
      if (deviation > 1e-9) difference += (largestGap(valuesOf(item), systems) ?? 0) / deviation;
    }
    return difference;
  };
}

// Returns the sort key of the default order, in which the highest key comes first.
function defaultKey(systems) {
  const isEverySystemJudged = systems.judged.length === data.systems.length;
  if (isEverySystemJudged || systems.shown.length === 1) return (item) => -item.index;
  return differenceAmong(systems);
}

// Returns the orders by one metric: by its gap between systems, and by its value in each direction.
function ordersByMetric({ name, title }, column) {
  const valuesOf = valuesInColumn(column);
  const extreme = (pick) => (systems) => (item) => {
    const values = knownValues(valuesOf(item), systems.judged);
    return values.length ? pick(...values) : null;
  };
  const byGap = {
    value: `${name}.gap`,
    label: `Largest gap in ${title}`,
    keyFor: (systems) => (item) => largestGap(valuesOf(item), systems),
    isDescending: true,
  };
  return [
    ...(isComparison ? [byGap] : []),
    { value: `${name}.high`, label: `${title}, highest first`, keyFor: extreme(Math.max), isDescending: true },
    { value: `${name}.low`, label: `${title}, lowest first`, keyFor: extreme(Math.min), isDescending: false },
  ];
}

// The choices of the "Sort" menu. `keyFor` takes the systems, and returns an item's sort key.
const orders = [
  { value: "", label: isComparison ? "Most different first" : "Worst first", keyFor: defaultKey, isDescending: true },
  { value: "best", label: isComparison ? "Most alike first" : "Best first", keyFor: defaultKey, isDescending: false },
  ...[...data.metrics, { name: "duration", title: "Duration" }].flatMap(ordersByMetric),
  { value: "id", label: "By id" },
];

// Returns the items in the order that the state asks for. Those without a sort key come last.
function sortedItems(unsorted, state, systems) {
  const order = orders.find(({ value }) => value === state.get("sort")) ?? orders[0];
  if (order.value === "id") return [...unsorted].sort((a, b) => naturalOrder(a.id, b.id));
  const keyOf = order.keyFor(systems);
  const entries = unsorted.map((item) => ({ item, key: keyOf(item) }));
  const withKey = entries.filter(({ key }) => key !== null);
  withKey.sort((a, b) => (order.isDescending ? b.key - a.key : a.key - b.key));
  return [...withKey, ...entries.filter(({ key }) => key === null)].map(({ item }) => item);
}
