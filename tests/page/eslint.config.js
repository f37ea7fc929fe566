import js from "@eslint/js";
import globals from "globals";

const MAKES_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
  js.configs.recommended,
  // The checks run in Node, and pass functions to the browser.
  { ignores: ["page.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["page.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...MAKES_MARKUP.map((property) => ({ property }))] },
  },
];
