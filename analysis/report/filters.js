const form = document.getElementById("filters");
const items = [...document.querySelectorAll(".item")].map((element) => ({ element, text: null }));

function show() {
  const { kind, words, shown } = form.elements;
  const chosen = new FormData(form).get("filter");
  const wanted = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  let count = 0;
  for (const item of items) {
    const { dataset } = item.element;
    const passes =
      dataset.filters.split(",").includes(chosen) &&
      (!kind.value || dataset.kind === kind.value) &&
      wanted.every((word) => (item.text ??= item.element.textContent.toLowerCase()).includes(word));
    item.element.hidden = !passes;
    count += passes;
  }
  shown.value = `${count.toLocaleString("en")} shown`;
}

form.addEventListener("input", show);
form.addEventListener("submit", (event) => event.preventDefault());
show();
