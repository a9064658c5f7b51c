/** Usage: npm run parity -- REFERENCE.json [PRECISION]. Prints how close the graphs come to PyTorch. */
import { readFileSync } from "node:fs";
import { loadConfig } from "../../pipeline/config/load.ts";
import { createLog } from "../../pipeline/log.ts";
import { measureParity } from "./compare.ts";
import { measureWordParity } from "./compare-words.ts";

const [referencePath, precision] = process.argv.slice(2);
if (!referencePath)
  throw new Error("expected the file that scripts/parity/reference.py or reference_words.py wrote");
const config = loadConfig(
  undefined,
  [{ key: "models.precision", flag: "PRECISION", text: precision }],
  process.env,
);
const isOfWords: boolean = "soundFile" in JSON.parse(readFileSync(referencePath, "utf8"));
console.log(
  await (isOfWords ? measureWordParity : measureParity)(
    referencePath,
    config.models,
    createLog(config.logLevel, false),
  ),
);
