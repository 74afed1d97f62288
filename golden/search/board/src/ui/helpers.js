export const debounce = (action, wait) => {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(() => action(...values), wait);
  };
};

export function escapeHTMLText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

// Switches between the light and the dark colours.
export function toggleTheme() {
  document.body.classList.toggle("dark");
}
