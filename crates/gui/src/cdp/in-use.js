// Runs in the page. Chromium remembers a person's input for five seconds; a shorter quiet is watched for.

/**
 * @param {number} quietMs
 * @returns {Promise<boolean> | boolean}
 */
export default function (quietMs) {
  const { isActive } = navigator.userActivation;
  if (!isActive || quietMs >= 5000) return isActive;
  return new Promise((answer) => {
    const signal = AbortSignal.timeout(quietMs);
    signal.onabort = () => answer(false);
    for (const type of ["keydown", "pointerdown"])
      addEventListener(type, () => answer(true), { capture: true, signal });
  });
}
