// Keeps a tap from reaching a card that it was not meant for.

/** Longer than a double tap, and than it takes to stop a finger that is on its way. */
const SETTLE_MS = 700;
const LOOK_MS = 100;

/**
 * Makes a card take no press until it has stood still for a moment. The person's own scrolling is no move.
 * @param {HTMLElement} card It is about to be put in the page.
 * @returns {() => boolean} Tells whether its start has been in view, or still to come, since it last moved.
 */
export function requireSteady(card) {
  /** @type {ReturnType<typeof placeOf> | null} */
  let last = null;
  let movedAt = performance.now();
  let hasShownStart = false;
  let wasPressedEarly = false;

  const isSteady = () => {
    const place = placeOf(card);
    const hasMoved = !last || (place.onScreen !== last.onScreen && place.layout !== last.layout);
    if (hasMoved || document.hidden) [movedAt, hasShownStart] = [performance.now(), false];
    last = document.hidden ? null : place;
    hasShownStart ||= place.showsStart;
    const steady = performance.now() - movedAt >= SETTLE_MS;
    mark(card, steady);
    return steady;
  };
  mark(card, false);
  queueMicrotask(isSteady);
  const timer = setInterval(() => (card.isConnected ? isSteady() : clearInterval(timer)), LOOK_MS);

  const notePress = () => {
    wasPressedEarly = !isSteady();
  };
  const screenClick = (/** @type {MouseEvent} */ event) => {
    const isByPointer = event.detail > 0;
    if (isSteady() && !(isByPointer && wasPressedEarly)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  card.addEventListener("pointerdown", notePress, { capture: true });
  card.addEventListener("click", screenClick, { capture: true });
  return () => hasShownStart;
}

/**
 * @param {HTMLElement} card
 * @param {boolean} steady
 */
function mark(card, steady) {
  for (const control of card.querySelectorAll("button, [type=checkbox]")) {
    if (control.ariaDisabled !== String(!steady)) control.ariaDisabled = String(!steady);
  }
}

/**
 * Scrolling changes `onScreen` alone, and a page that grows behind a docked card changes `layout` alone.
 * @param {HTMLElement} card
 */
function placeOf(card) {
  const { top, left, height } = card.getBoundingClientRect();
  const holder = card.parentElement;
  const inPage = top + scrollY + (holder?.scrollTop ?? 0);
  const rounded = (/** @type {number[]} */ numbers) => numbers.map(Math.round).join();
  return {
    onScreen: rounded([top, left, height]),
    layout: rounded([inPage, left, height, document.documentElement.scrollHeight, holder?.scrollHeight ?? 0]),
    // The card's padding may be out of sight.
    showsStart: top + 16 >= Math.max(0, holder?.getBoundingClientRect().top ?? 0),
  };
}
