// The page keeps its state after the # of its address, so that Back and a copied address both work.
//
//   q, word, id       the search; a word that is wrong; one item
//   show, in.COLUMN   a kind of fault; a value of a manifest column
//   system            the system whose clips the filters and the order look at
//   hide              a system that is left out; it may be given several times
//   sort, page        the order of the list, and its page
//   open              a section that is open; it may be given several times
//   at                the id of the element to scroll to on arrival
//   from, state       in a report: the comparison that linked to it, and the comparison's own state

const NOT_ABOUT_THE_LIST = ["open", "at", "from", "state"];

// Returns the state in a hash. A bare name, as in #pairs, is the element to scroll to.
function stateOf(hash) {
  const text = hash.replace(/^#/, "");
  if (text.includes("=")) return new URLSearchParams(text);
  return new URLSearchParams(text ? { at: text } : {});
}

const currentState = () => stateOf(location.hash);

// Whether the reader has filtered, sorted or paged the list.
const hasListChoices = (state) => [...state.keys()].some((key) => !NOT_ABOUT_THE_LIST.includes(key));

// Returns a copy of the state with these changes. An empty value removes its key, and a list
// gives the key once for each of its values.
function changed(state, changes) {
  const result = new URLSearchParams(state);
  for (const [key, values] of Object.entries(changes)) {
    result.delete(key);
    for (const value of [values].flat()) {
      if (value) result.append(key, value);
    }
  }
  return result;
}

function withoutListChoices(state) {
  return new URLSearchParams([...state].filter(([key]) => NOT_ABOUT_THE_LIST.includes(key)));
}

// Puts a state into the address, as a new entry in the history unless `replaces` is set.
// `isVisited` lets navigation.js tell Back and Forward from a link that was just followed.
function writeAddress(state, replaces = false) {
  const page = location.href.split("#")[0];
  const address = String(state) ? `${page}#${state}` : page;
  if (replaces) history.replaceState({ isVisited: true }, "", address);
  else history.pushState({ isVisited: true }, "", address);
}
