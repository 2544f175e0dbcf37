// The figures that Python wrote for each model, and the menus that choose among them.
const Models = (() => {
  const { figures, first } = dataOf("models");
  const menus = [...document.querySelectorAll("select.model")];
  const listeners = [];
  let chosen = first;

  // Puts the chosen model's reported figures back in an element. Tells whether it has any.
  function restore(element) {
    const { listed, ...texts } = figures[chosen][element.dataset.metric] ?? {};
    if (element.matches("details")) Object.assign(texts, listed);
    for (const [part, text] of Object.entries(texts)) setText(element, `.${part}`, text);
    return Boolean(listed);
  }

  function choose(model) {
    chosen = model;
    for (const menu of menus) {
      menu.value = model;
      menu.title = menu.selectedOptions[0].title;
    }
    for (const name of document.querySelectorAll(".chosen")) name.textContent = menus[0].selectedOptions[0].text;
    document.querySelectorAll("[data-metric]").forEach(restore);
    for (const listener of listeners) listener();
  }

  for (const menu of menus) menu.addEventListener("change", () => choose(Number(menu.value)));
  return {
    several: menus.length > 0,
    chosen: () => chosen,
    onChoice: (listener) => listeners.push(listener),
    reset: () => choose(first),
    restore,
  };
})();
