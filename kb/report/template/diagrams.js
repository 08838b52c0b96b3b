// Choosing among diagrams, and zooming one. Its frame keeps its size, so the page does not move.

function zoomable(canvas) {
  const svg = canvas.querySelector("svg");
  const [width, height] = [svg.width.baseVal.value, svg.height.baseVal.value];
  const fitting = () => Math.min(1, (canvas.offsetWidth - 4) / width, (0.75 * innerHeight) / height);
  let scale = null; // null while it is fitted

  // The point of the picture that is under (x, y) of the window stays there.
  function zoom(to, x, y) {
    const [frame, before] = [canvas.getBoundingClientRect(), svg.getBoundingClientRect()];
    x ??= frame.left + canvas.clientWidth / 2;
    y ??= frame.top + canvas.clientHeight / 2;
    scale = to && Math.min(4, Math.max(fitting(), to));
    svg.style.width = `${width * (scale ?? fitting())}px`;
    const after = svg.getBoundingClientRect();
    const ratio = after.width / before.width;
    canvas.scrollBy(after.left + (x - before.left) * ratio - x, after.top + (y - before.top) * ratio - y);
  }

  function act(action) {
    const now = scale ?? fitting();
    zoom({ in: now * 1.5, out: now / 1.5, fit: null, actual: 1 }[action]);
  }

  function frame() {
    if (!canvas.offsetWidth || matchMedia("print").matches) return;
    canvas.style.height = `${Math.max(height * fitting(), Math.min(height, 0.5 * innerHeight, 0.7 * canvas.offsetWidth)) + 4}px`;
    if (scale === null) act("fit");
  }

  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom((scale ?? fitting()) * Math.exp(-event.deltaY / 300), event.clientX, event.clientY);
  }, { passive: false });
  canvas.onkeydown = (event) => {
    const action = { "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key];
    if (action && !event.ctrlKey && !event.metaKey) act(action);
  };
  svg.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
  };
  addEventListener("resize", frame);
  frame();
  return { act, frame };
}

for (const view of all(".diagrams")) {
  const [figures, choices] = [all("figure", view), all(".switch button", view)];
  const pictures = all(".canvas", view).map(zoomable);
  let chosen = 0;
  choices.forEach((choice, at) => {
    choice.onclick = () => {
      chosen = at;
      figures.forEach((figure, other) => figure.classList.toggle("behind", other !== at));
      for (const other of choices) other.ariaPressed = other === choice;
      pictures[at].frame();
    };
  });
  for (const button of all("[data-zoom]", view)) button.onclick = () => pictures[chosen].act(button.dataset.zoom);
}
