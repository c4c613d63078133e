// The switch between light and dark. The browser remembers the choice.

const THEME_KEY = "imgsvd-theme";

/** @param {HTMLElement} button */
export function startThemeSwitch(button) {
  const { style } = document.documentElement;
  withStorage((storage) => style.setProperty("color-scheme", storage.getItem(THEME_KEY)));
  button.addEventListener("click", () => {
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
  });
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed frame, as in a course site, has no storage. The choice then lasts until the page is closed.
  }
}
