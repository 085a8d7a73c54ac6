// usage: node check-css.js FILE...
// Fails for bad syntax, an unknown property, or a value that its property cannot have.
/* eslint-env node */
"use strict";

const fs = require("fs");
const csstree = require("css-tree");

function check(file) {
  const fail = (line, message) => {
    console.error(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const sheet = csstree.parse(fs.readFileSync(file, "utf8"), {
    positions: true,
    onParseError: (error) => fail(error.line, error.message),
  });
  csstree.walk(sheet, {
    visit: "Declaration",
    enter({ property, value, loc }) {
      if (property.startsWith("--")) {
        return;
      }
      // A CSS variable gets its value only in the browser, so a value that uses one cannot be
      // checked.
      const hasVariable = csstree.find(value, (node) => node.name === "var");
      const error = csstree.lexer.checkPropertyName(property) ||
        (!hasVariable && csstree.lexer.matchProperty(property, value).error);
      if (error) {
        fail(loc.start.line, `${property}: ${error.rawMessage || error.message}`);
      }
    },
  });
}

process.argv.slice(2).forEach(check);
