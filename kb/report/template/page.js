for (const figure of document.querySelectorAll("figure")) {
  const canvas = figure.querySelector(".canvas");
  const svg = canvas.querySelector("svg");
  const width = svg.width.baseVal.value;
  const height = svg.height.baseVal.value;
  const fitting = () => Math.min(1, (canvas.clientWidth - 2) / width, (0.78 * innerHeight) / height);
  let scale = 1;

  // Keeps the point (x, y) of the frame still.
  function zoom(to, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const ratio = Math.min(4, Math.max(fitting() / 2, to)) / scale;
    const left = (canvas.scrollLeft + x) * ratio - x;
    const top = (canvas.scrollTop + y) * ratio - y;
    scale *= ratio;
    svg.style.width = `${width * scale}px`;
    canvas.scrollTo(left, top);
  }

  for (const button of figure.querySelectorAll("button")) {
    button.onclick = () => zoom({ in: scale * 1.5, out: scale / 1.5, fit: fitting(), actual: 1 }[button.dataset.zoom]);
  }
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const frame = canvas.getBoundingClientRect();
    zoom(scale * Math.exp(-event.deltaY / 300), event.clientX - frame.left, event.clientY - frame.top);
  }, { passive: false });
  svg.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
  };
  zoom(fitting(), 0, 0);
}

// Inside a notebook's frame, following a link would load the notebook itself.
if (location.protocol === "about:") {
  for (const link of document.querySelectorAll("a[href^='#']")) {
    link.onclick = (event) => {
      event.preventDefault();
      document.getElementById(link.getAttribute("href").slice(1))?.scrollIntoView();
    };
  }
}
