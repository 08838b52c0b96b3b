// The line between the text and the views, which the pointer or the arrow keys move.

const [NARROWEST, WIDEST, STEP] = [25, 70, 5]; // per cent of the page

export function makeDivider(divider) {
  let width;

  function resize(wanted) {
    width = Math.min(Math.max(wanted, NARROWEST), WIDEST);
    divider.parentElement.style.setProperty("--text-width", `${width}%`);
    divider.ariaValueNow = Math.round(width);
  }

  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize((100 * event.clientX) / innerWidth);
  };
  divider.onkeydown = (event) => resize(width + ({ ArrowLeft: -STEP, ArrowRight: STEP }[event.key] ?? 0));
  resize(50);
}
