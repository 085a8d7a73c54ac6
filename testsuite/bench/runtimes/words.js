// Compiled code, the garbage collector and native modules all take a share.
/* eslint-env node */
"use strict";
const crypto = require("crypto");
const zlib = require("zlib");

const hash = crypto.createHash("sha256");
for (let round = 0; round < 12; round++) {
  const words = Array.from({ length: 40000 }, (_, i) => ((i * 7919 + round) % 100003).toString(36));
  const text = JSON.stringify(words.sort());
  hash.update(zlib.gzipSync(text)).update(String(JSON.parse(text).length));
}
console.log(hash.digest("hex"));
