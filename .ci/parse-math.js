// Reads a JSON list of formulas, and prints a JSON list of what KaTeX or MathJax rejects.
const katex = require("katex");
const { mathjax } = require("mathjax-full/js/mathjax.js");
const { TeX } = require("mathjax-full/js/input/tex.js");
const { liteAdaptor } = require("mathjax-full/js/adaptors/liteAdaptor.js");
const { RegisterHTMLHandler } = require("mathjax-full/js/handlers/html.js");
const { STATE } = require("mathjax-full/js/core/MathItem.js");
require("mathjax-full/js/input/tex/AllPackages.js");

RegisterHTMLHandler(liteAdaptor());
const formatError = (_, error) => { throw error; };
const page = mathjax.document("", { InputJax: new TeX({ packages: ["base", "ams", "boldsymbol", "color"], formatError }) });
const parsers = {
  katex: (formula) => katex.renderToString(formula, { displayMode: true, strict: "error", output: "mathml" }),
  mathjax: (formula) => page.convert(formula, { display: true, end: STATE.CONVERT }),
};
const faults = [];
for (const formula of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
  for (const [parser, parse] of Object.entries(parsers)) {
    try {
      parse(formula);
    } catch (error) {
      faults.push({ formula, parser, message: error.message });
    }
  }
}
console.log(JSON.stringify(faults));
