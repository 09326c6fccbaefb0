/**
 * Keeps the end of `content` in view as it grows, unless the reader has scrolled away from there.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 * @returns {() => void} goes back to the end
 */
export function followEnd(scroller, content) {
  let isFollowing = true;
  let lastTop = 0;
  const toEnd = () => {
    isFollowing = true;
    scroller.scrollTop = scroller.scrollHeight;
  };
  scroller.addEventListener("scroll", () => {
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
    if (isAtEnd || scroller.scrollTop < lastTop) isFollowing = isAtEnd;
    lastTop = scroller.scrollTop;
  });
  new ResizeObserver(() => isFollowing && toEnd()).observe(content);
  return toEnd;
}
